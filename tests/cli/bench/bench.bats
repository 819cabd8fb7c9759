#!/usr/bin/env bats
# pwrstat bench, with commands that themselves move the tree's energy counter.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers
load ../terminal

setup() {
	make_spender
}

teardown() {
	close_terminal
}

@test "bench gives each command's mean, spread and range, and a verdict" {
	on_tree bench -v -r 3 './use 9 10 11' './use 14 15 16' './use 11 9 10'
	succeeded
	output=$(tr -s ' ' <<<"$output")
	printed 'Pkg_J 3 10.00 1.00 9.00 11.00'
	printed 'Pkg_J 3 15.00 1.00 14.00 16.00'
	printed 'uses 50% more energy'
	printed 'Pkg_J 1.00 0.80 to 1.26 no clear difference'
	printed 'not wall power'
	said 'too short for the counters'
}

@test "bench writes a row for each run, and a document of results and comparisons" {
	on_tree bench -r 3 -o out.json -o OUT.CSV --name small --name big './use 10' './use 29 30 31'
	succeeded
	[[ -z $output ]]
	said 'uses 3.00 times the energy'
	holds '.info | length > 0'
	holds '.complete and [.results[].command] == ["./use 10", "./use 29 30 31"]'
	holds '[.results[].mean.pkg_j] == [10, 30] and [.results[1].runs[].pkg_j] == [29, 30, 31]'
	holds 'all(.results[].runs[]; .pkg_w > 0 and .elapsed_s > 0 and .exit_status == 0)'
	# Only one side varies, so the interval is 3 +- t(2) / sqrt(3) / 10.
	holds 'compared("pkg_j") | .command == "./use 29 30 31" and .ratio == 3 and .significant
		and (.ci95 | map(. * 1e4 | round)) == [27516, 32484]'
	output=$(<OUT.CSV)
	header_is command,name,number,run,exit_status,elapsed_s,pkg_j,pkg_w,cpu_s
	cells_are pkg_j name=big '29 30 31'
	cells_are run name=small '1 2 3'
}

@test "bench runs each command once a round, in an order that the seed repeats" {
	for file in one:7 same:7 other:8; do
		on_tree bench -r 8 --seed "${file#*:}" "echo "{a,b,c}" >>${file%:*}"
	done
	cmp one same
	run ! cmp -s one other
	rounds=$(paste -d '' - - - <one)
	[[ $(grep a <<<"$rounds" | grep b | grep -c c) == 8 ]]
	(($(sort -u <<<"$rounds" | wc -l) > 1))
}

@test "bench does not measure warm-ups, preparation or settling" {
	on_tree bench -r 2 -w 1 --prepare './use 50' --settle 50ms -o out.json './use 99 1 2'
	holds '[.results[0].runs[].pkg_j] == [1, 2] and .comparisons == []'
	[[ $(cut -c1-2 uses | xargs) == '50 99 50 99 50 99' ]]
	on_tree bench -r 1 -p 'date +%s%N >before' --settle 0.2 'date +%s%N >after'
	(($(<after) - $(<before) >= 200000000))
}

@test "bench pairs --prepare with commands, and refuses a count that does not fit" {
	on_tree bench -r 2 -p 'echo a >is' -p '' -p 'echo c >is' 'grep a is' true 'grep c is'
	succeeded
	for option in --prepare --name; do
		on_tree bench $option x $option y a b c
		exited 2
		said "$option is given 2 times, for 3 commands"
	done
}

@test "bench makes at least ten runs by default" {
	on_tree bench -o out.json -p '[ -e slept ] || { sleep 0.35; touch slept; }' true
	holds '.complete and (.results[0].runs | length) == 10'
}

@test "bench --no-shell splits words but expands nothing" {
	on_tree bench -r 1 --no-shell "touch 'a b' \$HOME >x"
	[[ -e 'a b' && -e '$HOME' && -e '>x' ]]
	on_tree bench -N no-such-program --ignore-failure
	exited 1
	said "cannot run 'no-such-program'"
}

@test "bench stops at a failing command, and leaves files as they were" {
	echo old >old.csv
	on_tree bench -o old.csv -o new.md true 'exit 3'
	exited 1
	said "'exit 3' failed with exit status 3"
	[[ $(<old.csv) == old && ! -e new.md ]]
	on_tree bench --ignore-failure -p false true
	exited 1
	said "--prepare 'false' failed"
}

@test "bench keeps the results from before a late failure" {
	on_tree bench -r 5 -o out.json './use 4 && [ $(wc -l <uses) -lt 3 ]'
	exited 1
	holds '.complete == false and [.results[0].runs[].pkg_j] == [4, 4]'
}

@test "bench --ignore-failure counts failed runs, and says so" {
	on_tree bench -r 2 --ignore-failure -o out.json 'exit 3'
	succeeded
	said 'failed in 2 of 2 runs'
	holds '[.results[0].runs[].exit_status] == [3, 3]'
}

@test "bench refuses bad usage before it runs anything or touches a file" {
	echo old >old.csv
	while IFS='|' read -r arguments message; do
		eval "on_tree bench -o old.csv -o new.json 'touch ran' $arguments"
		((status == 1 || status == 2))
		said "$message"
		[[ $(<old.csv) == old && ! -e new.json && ! -e ran ]]
	done <<-'CASES'
		-o out.xlsx|files that end in .csv
		-o no/such.md|No such file
		-o ./old.csv|twice
		' '|command 2 is empty
		-N "echo 'a"|quote is left open
		-r 0|from 1 up
		-r 100001|at most 100000
		--show Throttle,Pkg_J|has no mean
		--require RAMWatt|is required
	CASES
	on_tree bench
	exited 2
}

@test "bench leaves a lost figure out of the mean, and does not count it as 0" {
	on_tree bench -r 3 -o out.json -o out.csv './use 10 -5 20'
	said 'Pkg_J, PkgWatt went missing in 1 of 3 runs'
	holds '.results[0] | [.runs[].pkg_j] == [10, null, 20] and .mean.pkg_j == 15'
	output=$(<out.csv)
	cells_are pkg_j '10 - 20'
}

@test "bench gives no verdict on a single run" {
	on_tree bench -r 1 -o out.json './use 1' './use 9'
	holds 'compared("pkg_j") | .ratio == 9 and .ci95 == null and .significant == false'
	said 'too few runs to tell'
}

@test "bench flags a difference that may be chance among several comparisons" {
	# t is 3.67 with 4 degrees of freedom: p is 0.02, which is above 0.05 / 4.
	on_tree bench -r 3 -o out.json './use 99 100 101' './use 102 103 104' './use 150' './use 1' './use 2'
	holds '[compared("pkg_j") | [.significant, .significant_among_all]][:2] == [[true, false], [true, true]]'
	said 'uses 3.0% more energy (may be chance, among 4 comparisons)'
}

@test "bench compares time without energy counters, and says why" {
	rm -r "${ROOT:?}/$POWERCAP"
	on_tree bench -r 2 --baseline true true
	succeeded
	printed 'compares time only'
	never_printed Pkg_J
	said 'no energy figures, so only time and CPU time are compared: '
	said '--baseline does nothing'
}

@test "bench --show chooses the figures" {
	add_hwmon 1 coretemp coretemp.0 '1:Package id 0:63000'
	sensor=$ROOT/$HWMON/hwmon1/temp1_input
	on_tree bench -r 2 --show pkgtmp -o out.json "echo 50000 >$sensor" "echo 60000 >$sensor"
	holds '[.results[].mean | del(.elapsed_s, .cpu_s)] == [{pkg_temp_c: 50}, {pkg_temp_c: 60}]'
	said 'is 10.0 C higher'
}

@test "bench warns of outliers, throttling and other load, and only then" {
	set_times 2 0 0
	events=thermal_throttle/package_throttle_count
	put "$CPUS/cpu0/$events" 61
	on_tree bench -r 3 './use 10'
	printed './use 10'
	never_said throttled
	never_said 'other load'
	echo "advance $CPUS/cpu0/$events 1" >heat
	echo 'set_times 2 $(($(wc -l <uses) * 100)) 0' >>heat
	on_tree bench -r 5 -N -p './use 1' 'bash heat'
	said 'throttled (thermal) in 5 of 5 runs'
	said 'other load kept'
	on_tree bench -r 5 './use 90 10 10 10 10'
	said outlier
}

@test "bench keeps commands and names as text in CSV and Markdown" {
	on_tree bench -r 1 -o out.csv -o out.md --name '=1+1' --name $'<b>*a*|\e[1m\n' true 'echo "a,b"'
	output=$(<out.csv)
	printed "true,'=1+1,1,"
	printed '"echo ""a,b""",<b>*a*| [1m,2,'
	output=$(<out.md)
	printed '| 2: &lt;b&gt;\*a\*\| \[1m | Seconds |'
}

@test "bench writes a file that a command has removed meanwhile" {
	on_tree bench -r 1 -o out.json 'rm out.json'
	holds .complete
}

@test "bench --user runs commands and makes files as that user" {
	((EUID == 0)) || skip "needs root"
	mkdir -m 777 open && cd open
	on_tree bench -r 1 --user nobody -o out.json -p 'touch prepared' 'touch ran'
	succeeded
	[[ $(stat -c %U out.json prepared ran | xargs) == 'nobody nobody nobody' ]]
}

@test "bench shows progress, and at Ctrl-C the results so far, in 80 columns" {
	long=$(printf 'long %.0s' {1..30})
	open_terminal bench -r 9 -o out.json --name "$long" -p '[ -e uses ] || { sleep 0.3; ./use 1; }' \
		'./use 5; [ $(grep -c 5 uses) -lt 3 ] || { touch stuck; exec sleep 60; }' './use 7'
	eventually test -e stuck
	see '^\[#+\.+\] Measuring: [0-9] of 18, 0:[0-9]+ left$'
	terminal send-keys C-c
	see 'ended 130'
	never_printed Measuring
	printed 'uses 40% more energy'
	printed 'stopped early'
	holds '.complete == false and (.results[0].runs | length) == 2'
}

@test "bench kills a command that outlives one signal at the second" {
	"$PWRSTAT" --sysroot "$ROOT" bench -o out.json \
		'trap "touch heard" TERM; touch ready; while sleep 0.01; do :; done' 2>said &
	eventually test -e ready
	kill $!
	eventually test -e heard
	kill $!
	wait $! || status=$?
	exited 143
	grep 'before any run was complete' said
	[[ ! -e out.json ]]
}
