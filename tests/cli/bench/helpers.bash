# For "load helpers": a tree with one energy counter, which the commands themselves move.
# shellcheck disable=SC2016

load ../helpers

make_spender() {
	make_machine 1 2 1
	add_zone 0 package-0
	cd "$BATS_TEST_TMPDIR" || return
	# "./use JOULES..." spends the first amount on its first run with that list, and so on.
	cat >use <<-'SCRIPT'
		#!/bin/sh
		counter=$ROOT/$POWERCAP/intel-rapl:0/energy_uj
		read -r energy <"$counter"
		echo "$*" >>uses
		shift $((($(grep -cxF "$*" uses) - 1) % $#))
		echo $((energy + $1 * 1000000)) >"$counter"
	SCRIPT
	chmod +x use
}

# "./burn SECONDS" ends when it has used that much CPU time, however busy the machine is.
make_burner() {
	printf '%s\n' '#!/usr/bin/python3 -IS' 'import sys, time' \
		'while time.process_time() < float(sys.argv[1]): pass' >burn
	chmod +x burn
}

# holds JQ_CONDITION: of out.json, where compared(KEY) gives the comparisons of that figure.
holds() {
	jq_holds "def compared(\$key): .comparisons[] | select(.key == \$key); $1" out.json >/dev/null ||
		complain "not true: $1 of $(<out.json)"
}

# shellcheck disable=SC2154 # bats sets it
ends_with() {
	[[ ${output##*$'\n'} == "$1" ]] || complain "expected as the last line: $1"
}
