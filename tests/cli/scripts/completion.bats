#!/usr/bin/env bats

load ../helpers

# complete_line WORD...: sets $output to bash's offers for the last word.
complete_line() {
	# shellcheck source=../../../scripts/completion/pwrstat.bash
	source "$BATS_TEST_DIRNAME/../../../scripts/completion/pwrstat.bash"
	COMP_WORDS=("$PWRSTAT" "$@") COMP_CWORD=$#
	_pwrstat "$PWRSTAT" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}" || true
	output=${COMPREPLY[*]}
}

offers() {
	complete_line "${@:1:$#-1}"
	[[ $output == "${!#}" ]] || complain "expected the offers '${!#}'"
}

@test "bash completes subcommands, and each one's own options" {
	offers be bench
	offers --inte --interval
	offers bench --warm --warmup
	offers --warm ''
	offers --dur --duration
	offers replay --tot --totals
	offers why -f js json
}

@test "bash completes columns, keys and categories in a list, in any letter case" {
	offers --show pkgw PkgWatt
	offers -e Busy%,bzy 'Busy%,Bzy_MHz Busy%,bzy_mhz'
	offers --hide = temper temperature
	offers -c Pkg ''
}

@test "bash completes formats, levels and files, and leaves a command's options alone" {
	cd "$BATS_TEST_TMPDIR"
	touch 'run 1.csv'
	offers -f pr prom
	offers --by c 'cpu core'
	offers -o ru 'run 1.csv'
	offers -- ls --inte ''
}
