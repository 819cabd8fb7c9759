#!/usr/bin/env bats
# shellcheck disable=SC2154,SC2016 # the helpers set $logger, and jq has variables
# Logs that last: several at once, labels, --append, rotation, and what a crash leaves.
# shellcheck disable=SC2030,SC2031

load ../helpers
load ../terminal
load logger

# is_whole FILE: it ends in a newline, and its lines have the same number of fields.
is_whole() {
	[[ -s $1 && -z $(tail -c 1 "$1") && $(awk -F, '{ print NF }' "$1" | sort -u | wc -l) == 1 ]]
}

@test "several logs get the same sample, with labels as constant columns" {
	log_joules 7 -o log.csv -o log.jsonl --label ' Host = a b ' --label note= --label 'sum==1+1'
	output=$(<log.csv)
	header_is time,elapsed_s,interval_s,host,note,sum,pkg_w,pkg_j,total_w,total_j,covers,exit_status,instructions,cpu_s
	printed ",a b,,'=1+1,"
	cells_are pkg_j 7
	jq_holds --arg time "$(cells time)" '.time == $time and .pkg_j == 7 and .sum == "=1+1"' log.jsonl
	[[ $(jq -r 'keys_unsorted | join(",")' log.jsonl) == "$(head -n 1 log.csv)" ]]
}

@test "a label that logs could not carry is refused" {
	for label in novalue =x 'a b=1' time=1 PKG_J=1 phase=1; do
		on_tree --label "$label" -o log.csv
		exited 2
		[[ ! -e log.csv ]]
	done
}

@test "no log is touched unless all can be written" {
	echo old >old.csv
	on_tree -o old.csv -o new.csv -o no/such.csv -- touch ran
	exited 1
	[[ $(<old.csv) == old && ! -e new.csv && ! -e ran ]]
}

@test "--append removes a torn last line, says so, and keeps to the log's columns" {
	log_joules 1 --append -o log.csv -o log.jsonl --label run=a
	printf '2026-01-02T11:0' >>log.csv
	printf '{"time":"20' >>log.jsonl
	add_zone 0:0 dram
	log_joules 2 --append -o log.csv -o log.jsonl --label run=b
	said "the last line of 'log.csv'"
	is_whole log.csv
	output=$(<log.csv)
	lacks_column ram_j
	cells_are pkg_j '1 2'
	cells_are run 'a b'
	jq -se 'map([.run, .pkg_j, has("ram_j")]) == [["a", 1, false], ["b", 2, false]]' log.jsonl
}

@test "--append starts anew after a torn header, and cuts off the zeros that a crash leaves" {
	printf 'time,elap' >log.csv
	log_joules 1 --append -o log.csv
	head -c 10000 /dev/zero >>log.csv
	log_joules 2 --append -o log.csv
	is_whole log.csv
	output=$(<log.csv)
	cells_are pkg_j '1 2'
}

@test "--append continues a log as a spreadsheet saved it" {
	printf '\xef\xbb\xbf"time","pkg_j","ram_j"\r\nthen,1,2\r\n' >log.csv
	log_joules 3 --append -o log.csv
	[[ $(tail -n 1 log.csv) == *Z,3.000000,$'\r' ]]
}

@test "--append leaves alone a file that it cannot continue" {
	log_joules 1 -o plain.csv -o run.json
	printf 'name,age\nAda,3' >people.csv
	cp plain.csv plain.jsonl
	for case in people.csv plain.jsonl run.json 'plain.csv --marks' 'plain.csv --label a=b' \
		'plain.csv --by cpu'; do
		read -ra words <<<"$case"
		cp "${words[0]}" before
		on_tree --append -o "${words[@]}" -- true
		exited 1
		said 'left as it is'
		cmp before "${words[0]}"
	done
}

@test "SIGUSR1 takes a sample now, and SIGHUP starts a rotated log with its header" {
	start_logger -i 1h -o log.csv
	eventually has_lines log.csv 1
	kill -USR1 "$logger"
	eventually has_lines log.csv 2
	mv log.csv old.csv
	kill -HUP "$logger"
	eventually has_lines log.csv 1
	spend 0 4
	stop_logger
	[[ $(wc -l <old.csv) == 2 && $(head -n 1 old.csv) == "$(head -n 1 log.csv)" ]]
	output=$(<log.csv)
	cells_are pkg_j 4
}

@test "SIGHUP repeats no header in a log that stayed, or in a pipe" {
	mkfifo pipe.csv
	cat pipe.csv >piped.csv 3>&- &
	reader=$!
	start_logger -i 1h -o log.csv -o pipe.csv
	eventually has_lines piped.csv 1
	kill -HUP "$logger"
	stop_logger
	wait $reader
	[[ $(grep -c ^time log.csv) == 1 && $(grep -c ^time piped.csv) == 1 ]]
}

@test "SIGHUP ends a run that has no log" {
	start_logger -i 1h -o run.json
	eventually test -e run.json
	kill -HUP "$logger"
	eventually test -s run.json
	wait "$logger"
}

@test "waiting for a FIFO's reader can be interrupted" {
	mkfifo pipe.csv
	run timeout -k 10 0.2 "$PWRSTAT" --sysroot "$ROOT" -o pipe.csv
	exited 124
}

@test "after SIGKILL at any moment, every sample but the last is whole" {
	RANDOM=4
	for round in {1..5}; do
		start_logger -i 1ms --by cpu -o "$round.csv" -o "$round.jsonl"
		eventually has_lines "$round.jsonl" 4
		sleep "0.00$RANDOM"
		stop_logger KILL || true
		# The kernel may cut a write short between two pages.
		head -n "$(wc -l <"$round.csv")" "$round.csv" >whole.csv
		is_whole whole.csv
		head -n "$(wc -l <"$round.jsonl")" "$round.jsonl" |
			jq -se '[.[].cpu] == [range(length) % 2]'
	done
}

@test "each sample is one write, so that none waits in a buffer" {
	ASAN_OPTIONS=detect_leaks=0 strace -f -o calls -e write -y \
		"$PWRSTAT" --sysroot "$ROOT" -q -i 1ms -n 5 --by cpu -o log.jsonl
	[[ $(grep -c log.jsonl calls) == 5 && $(wc -l <log.jsonl) == 10 ]]
}

@test "a short write is cut back to a whole sample, and fails the run" {
	run prlimit --fsize=1000 "$PWRSTAT" --sysroot "$ROOT" -i 1ms --by cpu -o log.csv
	exited 1
	printed 'cannot write to log.csv'
	is_whole log.csv
	(($(wc -c <log.csv) > 800 && $(wc -l <log.csv) % 2 == 1))
}

@test "a full disk leaves whole rows" {
	mkdir disk
	unshare -rm mount -t tmpfs none disk 2>/dev/null || skip "needs a mount namespace"
	# shellcheck disable=SC2016
	run unshare -rm sh -c 'mount -t tmpfs -o size=4k none disk; "$@"; echo "ended $?"; cp disk/* .' - \
		"$PWRSTAT" --sysroot "$ROOT" -i 1ms --by cpu -o disk/log.csv
	printed 'No space left on device'
	printed 'ended 1'
	is_whole log.csv
}
