# For "load helpers": runs pwrstat on the tree that tree.bash builds, and checks what it printed.
# Each check says what it found when it fails.
# shellcheck disable=SC2154 # bats's "run" sets status, output and stderr

bats_require_minimum_version 1.5.0
# shellcheck source=tree.bash
source "${BASH_SOURCE[0]%/*}/tree.bash"

export PWRSTAT=${PWRSTAT:-$(realpath "${BASH_SOURCE[0]%/*}/../..")/build/pwrstat}
export LOG=${ROOT%/*}/log.csv

# on_tree ARGUMENT...: sets $status, $output and $stderr.
on_tree() {
	run --separate-stderr "$PWRSTAT" --sysroot "$ROOT" "$@"
}

# measure [OPTION]... -- STEP...: one interval around each step, which is a line of bash that changes
# the tree. The CSV is then in $output and $LOG; the notices and the totals are in $stderr.
measure() {
	local options=()
	while [[ $1 != -- ]]; do options+=("$1") && shift; done
	(($# == 2)) || options+=(--marks)
	rm -f "$LOG"
	on_tree -o "$LOG" "${options[@]}" -- bash -ec 'take_steps "$@"' "$@"
	succeeded
	output=$(<"$LOG")
}

take_steps() {
	local before
	eval "$1"
	while shift && (($#)); do
		before=$(<"$LOG")
		echo "$# to go" >&"$PWRSTAT_MARK_FD"
		until [[ $(<"$LOG") != "$before" ]]; do ((SECONDS < 30)) && sleep 0.002 || return; done
		eval "$1"
	done
}
export -f take_steps

# await_start PID: a log's header comes before the first reading, and signals are taken only after it.
await_start() {
	until [[ -s $LOG ]]; do ((SECONDS < 60)) && sleep 0.01 || return; done
	kill -CONT "$1"
	until grep -qx 'ShdPnd:.0*' "/proc/$1/status"; do ((SECONDS < 60)) && sleep 0.01 || return; done
}

complain() {
	printf '%s\n' "$1" "status: ${status-}" "output:" "${output-}" "stderr:" "${stderr-}" >&2
	return 1
}

# cells KEY [KEY=VALUE]...: prints that column of the CSV in $output, on one line with "-" for an
# empty cell, from the rows that match. "row=N" matches the Nth. Fields may not hold commas.
cells() {
	awk -F, -v key="$1" -v filters="${*:2}" '
		NR == 1 {
			for (i = 1; i <= NF; i++) at[$i] = i
			if (!(key in at)) { print "no column " key; exit 1 }
			n = split(filters, words, /[ =]/)
			next
		}
		{
			for (i = 1; i < n; i += 2)
				if ((words[i] == "row" ? NR - 1 : $at[words[i]]) != words[i + 1]) next
			printf "%s%s", (shown++ ? " " : ""), ($at[key] == "" ? "-" : $at[key])
		}' <<<"$output"
}

# cells_are KEY [KEY=VALUE]... 'NUMBER...': 50 equals 50.00, "-" is an empty cell and "*" any other.
# NUMBER~MARGIN allows that much either way.
cells_are() {
	local found
	found=$(cells "${@:1:$#-1}") && awk -v found="$found" -v expected="${!#}" 'BEGIN {
		if ((n = split(expected, want, " ")) != split(found, got, " ")) exit 1
		for (i = 1; i <= n; i++) {
			split(want[i], part, "~")
			if (got[i] == "-" || want[i] == "-") wrong += got[i] != want[i]
			else if (part[1] !~ /^-?[0-9.]+$/) wrong += want[i] != "*" && got[i] != want[i]
			else wrong += got[i] !~ /^-?[0-9.]+$/ || (got[i] - part[1]) ^ 2 > part[2] ^ 2
		}
		exit wrong > 0
	}' && return
	complain "${*:1:$#-1}: expected '${!#}', found '$found'"
}

# jq_holds [OPTION]... FILTER [FILE]: as `jq -e`, which in jq 1.6 also passes on an empty file.
jq_holds() {
	local answer
	answer=$(jq -e "$@") && [[ $answer ]]
}

header_is() {
	[[ ${output%%$'\n'*} == "$1" ]] || complain "expected the header $1"
}

has_column() {
	[[ ,${output%%$'\n'*}, == *,"$1",* ]] || complain "expected a column $1"
}

lacks_column() {
	[[ -n $output && ,${output%%$'\n'*}, != *,"$1",* ]] || complain "expected no column $1"
}

exited() {
	expected_status=$1
	((status == $1)) || complain "expected status $1"
}

succeeded() {
	exited 0
}

# These four look for a fixed text: in $output, or in $stderr.
printed() {
	[[ $output == *"$1"* ]] || complain "expected in the output: $1"
}

# A run that crashed prints nothing either, so these two also check its status.
never_printed() {
	((status == 0)) || exited "${expected_status:-0}"
	[[ $output != *"$1"* ]] || complain "not expected in the output: $1"
}

said() {
	[[ $stderr == *"$1"* ]] || complain "expected on stderr: $1"
}

never_said() {
	((status == 0)) || exited "${expected_status:-0}"
	[[ $stderr != *"$1"* ]] || complain "not expected on stderr: $1"
}

said_once() {
	said "$1"
	[[ $stderr != *"$1"*"$1"* ]] || complain "expected only once on stderr: $1"
}
