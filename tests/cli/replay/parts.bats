#!/usr/bin/env bats
# Recordings that hold part of a run, and the parts that --phase and --totals give.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers

setup_file() {
	make_machine 1 1 1
	add_zone 0 package-0
	cd "$BATS_FILE_TMPDIR" || return
	cat >phases <<-'SCRIPT'
		mark() {
			local lines=$(wc -l <"$recording")
			echo "$1" >&"$PWRSTAT_MARK_FD"
			until (($(wc -l <"$recording") > lines)); do ((SECONDS < 30)) && sleep 0.002 || exit; done
		}
		recording=$1
		spend 0 1; mark build; spend 0 2; mark test; spend 0 4; mark build; spend 0 8
	SCRIPT
	"$PWRSTAT" --sysroot "$ROOT" -q --marks -o run.pwr -- bash phases run.pwr
}

setup() {
	export ROOT=$BATS_FILE_TMPDIR/root
	cd "$BATS_FILE_TMPDIR" || return
}

replay() {
	run --separate-stderr "$PWRSTAT" replay "$@"
}

holds() {
	jq_holds "$1" <<<"$output" >/dev/null || complain "not true: $1"
}

@test "a recording and metrics cover the whole command, even when -n ends the rows" {
	on_tree --marks -n 1 -o short.pwr -o short.prom -- bash phases short.pwr
	replay short.pwr -f json
	holds '.totals.pkg_j == 15 and .complete'
	grep -E '^pwrstat_.*joules_total.* 15$' short.prom
}

@test "a part of a command is not called complete, nor is a recording made of it" {
	head -n 3 run.pwr >killed.pwr
	replay killed.pwr -f json
	holds '.totals.pkg_j == 3 and .complete == false'
	said 'has no end'
	replay killed.pwr
	printed ', incomplete'
	replay run.pwr -n 2 -o part.pwr
	replay part.pwr -f json
	holds '.totals.pkg_j == 3 and .complete == false'
	replay run.pwr -n 4 -f json
	holds '.totals.pkg_j == 15 and .complete'
}

@test "--totals gives a row for each phase, and no samples" {
	replay run.pwr --totals --csv
	cells_are phase '- build test'
	cells_are pkg_j '1 10 4'
	replay run.pwr --totals -f jsonl --phase test
	holds '.pkg_j == 4'
	replay run.pwr --totals
	[[ ${lines[0]} == '15.00 J in '* && ${lines[2]} == Totals:* ]]
	grep -E '^build .* 10\.00 ' <<<"$output"
}

@test "--phase gives that phase alone, or names those that there are" {
	replay run.pwr --phase BUILD --csv
	cells_are pkg_j '2 8'
	replay run.pwr --phase build --phase '(start)' -f json
	holds '.totals.pkg_j == 11 and .complete == false and all(.phases[]; .complete)'
	replay run.pwr --phase link
	exited 1
	said "no phase 'link'; it has '(start)', 'build', 'test'"
}

@test "a thousand names each have their phase, and names in Latin-1 stay apart" {
	{ printf 'caf\xe9\ncaf\xe8\n' && seq 999; } | split -l 200 - batch
	on_tree --marks -o log.csv -o run.json -- bash -c 'for batch in batch*; do
		cat $batch >&$PWRSTAT_MARK_FD; ((n += $(wc -l <$batch)))
		until (($(wc -l <log.csv) > n)); do ((SECONDS < 30)) && sleep 0.002 || exit; done; done'
	output=$(<run.json)
	holds '[.phases[1, 2, 1000, 1001].name] == ["caf\\xe9", "caf\\xe8", "998", "(others)"]'
}
