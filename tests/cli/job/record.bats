#!/usr/bin/env bats
# -o DIR/, with ranks that are started by hand. integration/test_jobs.py has the real launchers.
# shellcheck disable=SC2154,SC2016

load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_machine 1 1 1
	add_zone 0 package-0
	put proc/sys/kernel/hostname node/1
}

# rank NUMBER COUNT SCRIPT [OPTION]...: one of that many ranks on the node, as Hydra starts it.
# The tree's counter mostly stands still, which a sample of its own would take for a fault.
rank() {
	PMI_RANK=$1 PMI_SIZE=$2 MPI_LOCALNRANKS=$2 exec "$PWRSTAT" --sysroot "$ROOT" -o job/ -i 1h \
		"${@:4}" -- bash -c "$3" 3>&-
}

await() {
	until [[ -e $1 ]]; do ((SECONDS < 60)) && sleep 0.01 || return; done
}
export -f await

sum_holds() {
	run --separate-stderr "$PWRSTAT" replay job --json
	jq_holds "$1" <<<"$output" >/dev/null || complain "not true: $1"
}

@test "alone it prints the totals, names the file for the host, and overwrites nothing" {
	on_tree -o deep/job/ -- bash -c 'spend 0 5'
	succeeded
	said '5.000 J in '
	cp deep/job/node_1.pwr first
	on_tree -o deep/job -- bash -c 'spend 0 7; exit 3'
	exited 3
	cmp first deep/job/node_1.pwr
	[[ -s deep/job/node_1.2.pwr ]]
	cd deep
	sum_holds '.totals.total_j == 12 and (.runs | length) == 2 and .exit_status == 3'
}

@test "the first rank may end first, and the node is still measured once and to the end" {
	rank 0 2 'spend 0 1; touch a; await b' &
	first=$!
	await a
	rank 1 2 'touch b; await c; spend 0 10' &
	wait $first
	touch c
	wait $!
	sum_holds '.complete and .totals.total_j == 11 and (.rows | length) == 1'
}

@test "a rank with a card that the first lacks makes the job a part" {
	put dev/nvidia0 ''
	rank 0 2 'spend 0 1; touch a; await b' &
	await a
	put dev/nvidia1 ''
	(rank 1 2 'touch b')
	wait $!
	sum_holds '(.complete | not) and (.caveat | contains("--gpus-per-node"))'
}

@test "around the launcher of several nodes, it measures only a part" {
	printf '#!/bin/bash\nspend 0 5\n' >srun && chmod +x srun
	SLURM_JOB_NUM_NODES=1 on_tree -o job/ -- ./srun
	sum_holds .complete
	rm -r job
	SLURM_JOB_NUM_NODES=2 on_tree -o job/ -- ./srun
	succeeded
	said 'Incomplete: 5.000 J'
	sum_holds '(.complete | not) and (.caveat | contains("after the launcher"))'
}

@test "a rank that starts after the others have ended belongs to the same recording" {
	rank 0 2 'spend 0 1; touch a' &
	await a
	sleep 0.3 && spend 0 10
	(rank 1 2 'spend 0 100')
	wait $!
	sum_holds '.complete and .totals.total_j == 111 and (.runs | length) == 1'
}

@test "many ranks that start at once make one recording, and leave nothing in memory" {
	ranks=()
	for number in {0..31}; do
		rank "$number" 32 'echo "$PWRSTAT_MARK_FIFO" >fifo; echo work >&"$PWRSTAT_MARK_FD"' --marks &
		ranks+=($!)
	done
	wait "${ranks[@]}"
	[[ $(ls job) == node_1.pwr && $(<fifo) == /dev/shm/* && ! -e $(dirname "$(<fifo)") ]]
	run "$PWRSTAT" replay job/node_1.pwr --json -q
	jq_holds '.caveat == null and [.phases[].name] == ["", "work"]' <<<"$output"
}

@test "a rank has its command's descriptors and signals, and dies as that does" {
	list='ls /proc/$$/fd; grep -E "^Sig(Blk|Ign)" /proc/self/status; ulimit -n'
	expected=$(bash -c "$list" 7</dev/null 3>&-)
	[[ $(rank 0 1 "$list" 7</dev/null) == "$expected" ]]
	rank 0 1 'trap "touch hup" HUP; trap "touch usr1" USR1; touch a; await hup; await usr1' &
	await a
	kill -HUP $! && kill -USR1 $!
	wait $!
	run python3 -c 'import subprocess, sys; print(subprocess.call(sys.argv[1:]))' \
		"$PWRSTAT" --sysroot "$ROOT" -q -o job/ -- bash -c 'kill -SEGV $$'
	[[ $output == -11 ]]
	run -127 "$PWRSTAT" --sysroot "$ROOT" -q -o job/ -- ./absent
}

@test "a rank that is killed, or told to stop, makes the job a part" {
	rank 0 1 'spend 0 5; touch a; await b' &
	await a
	kill -KILL $!
	until grep -q '"end"' job/*; do ((SECONDS < 60)) && sleep 0.01; done
	touch b
	sum_holds '.totals.total_j == 5 and .caveat == "node/1: 1 of its ranks was killed."'
	rm -r job
	rank 0 1 'trap "spend 0 7; exit 0" TERM; touch c; await never' &
	await c
	kill $! && wait $!
	sum_holds '.totals.total_j == 7 and .caveat == "node/1: its ranks were told to stop."'
}

@test "the sum can be had while the job runs" {
	rank 0 1 'spend 0 5; touch a; await b' -i 0.2 &
	await a
	until grep -q '\[5000000\]' job/node_1.pwr; do ((SECONDS < 60)) && sleep 0.05; done
	sum_holds '.totals.total_j == 5 and (.complete | not) and (.caveat | test("still going"))'
	touch b && wait $!
}

@test "a folder that cannot be made, or a wrong column, is told once and fails no rank" {
	touch job
	rank 0 2 'touch a; await b; echo x >&"$PWRSTAT_MARK_FD"' --marks 2>errors &
	await a
	(rank 1 2 'touch b' --marks 2>>errors)
	wait $!
	# shellcheck disable=SC2034
	stderr=$(<errors)
	said_once 'Not a directory'
	said_once 'not measured'
	rm job
	on_tree -o job/ --show Nothing -- true
	succeeded
	said 'not measured'
}

@test "a limit on the size of files ends the recording, and not the job" {
	run bash -c 'ulimit -f 1; "$@" 2>&1 | cat; exit "${PIPESTATUS[0]}"' - \
		"$PWRSTAT" --sysroot "$ROOT" -o job/ -- sleep 0.1
	succeeded
	printed 'cannot write to job/node_1.pwr'
}

@test "a node without energy records why, and only --require keeps its command from running" {
	rm -r "${ROOT:?}/$POWERCAP"
	on_tree -o job/ -- touch ran
	succeeded
	rm ran
	run --separate-stderr "$PWRSTAT" replay job
	exited 1
	said 'node/1: no energy was measured: '
	on_tree -o job/ --require total_j -- touch ran
	exited 1
	[[ ! -e ran ]]
}

@test "ranks that name one file are all told of a folder, and ranks with their own are not" {
	echo old >run.json
	export PMI_SIZE=3 MPI_LOCALNRANKS=3 PMI_RANK=0
	ranks=()
	for name in run run own; do
		"$PWRSTAT" --sysroot "$ROOT" -q -o $name.json -- touch ran.$name 2>>errors 3>&- &
		ranks+=($!)
	done
	wait "${ranks[@]}"
	[[ $(grep -c 'as in -o job/' errors) == 2 && $(<run.json) == old ]]
	[[ $(echo ran.* ./*~) == 'ran.own ./*~' ]]
}

@test "a folder needs a command, and takes no other output" {
	for words in '' '-o run.csv -- true' '-n 3 -- true' '--by host -- true'; do
		read -ra options <<<"$words"
		on_tree -o job/ "${options[@]}"
		exited 2
		[[ ! -e job ]]
	done
}
