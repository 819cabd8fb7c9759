#!/usr/bin/env bats
# How a command ended and what it used: in each of its outputs, and in the gate.
# shellcheck disable=SC2016,SC2030,SC2031

load ../bench/helpers

setup() {
	make_spender
	make_burner
}

compare() {
	run --separate-stderr "$PWRSTAT" compare "$@"
}

@test "a command's status and CPU time are in its totals, and on the last row of its logs alone" {
	on_tree -i 0.05 --by cpu --marks -o out.json -o a.csv -o a.jsonl -o a.pwr -o a.md -- \
		bash -c '(./burn 0.1 &) | cat; echo b >&$PWRSTAT_MARK_FD; sleep 0.1; exit 7'
	exited 7
	said 'The command used 0.1'
	grep 'The command used 0.1' a.md
	holds '.totals | .cpu_s >= 0.1 and .cpu_s < 0.15 and has("instructions")'
	holds 'all(.phases[].totals; has("cpu_s") | not)'
	cpu_s=$(jq .totals.cpu_s out.json)
	jq_holds -s "[.[-1] | .exit_status, .cpu_s] == [7, $cpu_s] and
		all(.[:-1][]; .exit_status == null and .cpu_s == null)" a.jsonl
	"$PWRSTAT" replay -q a.pwr --by cpu --csv | diff - a.csv
	[[ $("$PWRSTAT" replay -q a.pwr --totals --csv | grep -c ',7,,0\.1') == 1 ]]
	compare a.csv a.jsonl a.pwr out.json --expect-status 7 -o all.json
	succeeded
	jq_holds "[.parts[0].results[].mean.cpu_s] | length == 4 and all(. == $cpu_s)" all.json
}

@test "a part of a command has no CPU time, and a log that must stop early no status" {
	on_tree -i 0.05 -o a.pwr -o a.csv -- timeout 30 sh -c 'until [ $(wc -l <a.csv) -gt 4 ]; do sleep 0.01; done'
	midway_s=$(output=$(<a.csv) cells elapsed_s row=2)
	"$PWRSTAT" replay -q a.pwr --from "$midway_s" -o out.json -o late.jsonl
	holds '.totals.cpu_s == null'
	jq_holds -s '.[-1] | .exit_status == 0 and .cpu_s == null' late.jsonl
	"$PWRSTAT" replay -q a.pwr --to "$midway_s" -o early.csv
	on_tree -i 0.05 -n 2 -o few.csv -- sleep 0.2
	on_tree -i 0.01 -n 2 -o plain.csv
	run ! grep exit_status early.csv few.csv plain.csv
}

@test "the gate refuses a log with a failed run, or whose last rows are gone" {
	for _ in 1 2 3; do
		on_tree --append -o old.csv -- ./use 10
		on_tree --append -o new.csv -o new.jsonl -- sh -c './use 1; [ $(grep -cx 1 uses) != 2 ]'
	done
	for log in new.csv new.jsonl; do
		compare old.csv $log --fail-if 'pkg_j>+3%'
		exited 1
		printed 'some runs failed'
		said 'a run failed with exit status 1'
	done
	on_tree -i 0.02 -o whole.csv -o whole.pwr -- sleep 0.1
	for kind in csv pwr; do
		head -n -1 whole.$kind >cut.$kind
		compare whole.$kind cut.$kind --fail-if 'elapsed_s>+3%'
		exited 1
		printed "the command's run has no end"
	done
}

@test "a phase that is not complete is no saving, though its run is whole" {
	local run='{elapsed_s: 10, complete: true, totals: {pkg_j: 900}}'
	jq -n "$run | .phases = [. + {name: \"a\"}]" >whole.json
	jq '.phases[0] += {complete: false, totals: {pkg_j: 450}}' whole.json >part.json
	compare whole.json part.json
	exited 1
	printed 'the result is incomplete'
}

@test "the gate judges CPU time on whole runs, whatever their phases" {
	for _ in 1 2 3 4; do
		on_tree --marks --append -o old.csv -- bash -c 'echo a >&$PWRSTAT_MARK_FD; ./burn 0.05'
		on_tree --marks --append -o new.csv -- bash -c 'echo a >&$PWRSTAT_MARK_FD; ./burn 0.1'
	done
	compare old.csv new.csv --fail-if 'cpu_s>+20%'
	exited 3
	compare new.csv old.csv --fail-if 'cpu_s>+20%'
	succeeded
}

@test "a log without these columns is continued as it is, and one with them by any run" {
	echo time,elapsed_s,interval_s,pkg_j >released.csv
	on_tree --append -o released.csv -- sh -c './use 4; exit 1'
	said 'does not show that this run failed'
	output=$(<released.csv)
	header_is time,elapsed_s,interval_s,pkg_j
	cells_are pkg_j 4
	on_tree -o new.csv -- ./use 1
	truncate -s -1 new.csv
	on_tree --append -i 0.01 -n 1 -o new.csv
	on_tree --append -o new.csv -- false
	output=$(<new.csv)
	cells_are exit_status '0 - 1'
}

@test "a label keeps its key, if it is one of these" {
	on_tree --label instructions=avx2 -o a.csv -- ./use 1
	on_tree bench -r 2 --label cpu_s=many -o b.csv './use 1'
	output=$(<a.csv)
	cells_are instructions avx2
	compare a.csv b.csv
	succeeded
}

@test "a command's orphan is reaped as soon as it ends" {
	on_tree -- timeout 20 sh -c 'pid=$(true & echo $!); while kill -0 $pid; do sleep 0.01; done'
	succeeded
}

@test "the CSV of a benchmark that a failure ended passes no gate" {
	on_tree bench -r 5 --name job -o old.csv './use 9'
	on_tree bench -r 5 --name job -o new.csv './use 1; [ $(grep -cx 1 uses) -lt 4 ]'
	exited 1
	compare old.csv new.csv --fail-if 'pkg_j>+3%'
	exited 1
	[[ $output == *"'new.csv' cannot be judged: some runs failed"* ]]
}

@test "a gate does not judge by the few runs that kept their figure" {
	printf '%s\n' name,elapsed_s,pkg_j job,1,{10.1,10.2,10.3,10.2,10.1} >old.csv
	printf '%s\n' name,elapsed_s,pkg_j job,1,{8.1,,8.2,,8.1} >new.csv
	compare old.csv new.csv --fail-if 'pkg_j>+3%'
	exited 1
	[[ $output == *"pkg_j was measured in only 3 of the 5 runs of 'new.csv'"* ]]
}

@test "work that is left running is no saving, unless a hook ends it" {
	on_tree bench -r 3 --fail-if 'pkg_j>+3%' -C './use 1' './use 9' './use 1; sleep 2 &'
	exited 1
	[[ $output == *'cannot be judged: it leaves a process running'* ]]
	said 'command 2: it left a process running in 3 of 3 runs'
	on_tree bench -r 3 --fail-if 'pkg_j>+3%' -C '' -C 'kill $(cat pid)' './use 9' './use 1; sleep 2 & echo $! >pid'
	succeeded
}

@test "a benchmark's document names its host" {
	put proc/sys/kernel/hostname node7
	on_tree bench -r 1 -o out.json true
	holds '.host == "node7"'
}
