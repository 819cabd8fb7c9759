#!/usr/bin/env bats
# From a benchmark to a decision: the bottom line, sweeps, work, precision and the gate.
# shellcheck disable=SC2016,SC2030,SC2031

load helpers

setup() {
	make_spender
}

@test "bench is short, and ends with one sentence on the widest energy figure" {
	add_zone 0:0 core
	add_zone 0:1 dram
	add_zone 1 psys
	on_tree bench -r 3 --name a --name b -N "bash -c 'spend 0 9 1 20'" "bash -c 'spend 0 9 1 15'"
	ends_with "'b' uses 25% less energy than 'a' (Sys_J ratio 0.7500, 95% interval 0.7500 to 0.7500)."
	((${#lines[@]} <= 12))
	never_printed Pkg_J
}

@test "bench's bottom line on one command gives its mean, and on many the best two" {
	on_tree bench -r 3 './use 9 10 11'
	# 10 +- t(2) / sqrt(3)
	ends_with "'./use 9 10 11' uses 10.00 J (Pkg_J, 95% interval of the mean 7.52 to 12.48)."
	on_tree bench -r 2 './use 30' './use 10' './use 20'
	printed "'./use 10' uses 50% less energy than the next best, './use 20'"
}

@test "bench's interval of a ratio is never negative" {
	on_tree bench -r 3 -o out.json './use 10 11 12' './use 1 2 60'
	holds 'compared("pkg_j") | .ci95[0] == 0 and .ci95[1] > .ratio'
}

@test "bench gives data on standard output, with labels, and keeps commands' output out of it" {
	on_tree bench -r 1 --json --label commit=1a2b --show-output 'echo hello; ./use 4'
	echo "$output" >out.json
	holds '.labels == {commit: "1a2b"} and .results[0].mean.pkg_j == 4'
	said hello
	on_tree bench -r 1 -f csv -o - --label commit=1a2b $'./use 4 #\e[2J\xc2\x9b'
	header_is command,name,number,run,exit_status,commit,elapsed_s,pkg_j,pkg_w,cpu_s
	cells_are pkg_j commit=1a2b 4
	never_printed $'\e'
	never_printed $'\xc2\x9b'
}

@test "bench sweeps every combination, with a column for each parameter" {
	on_tree bench -r 1 -o out.csv -P n 1 5 -D 2 -L m 10,20 './use $(({n} + {m}))'
	said '2: n=3 m=10'
	output=$(<out.csv)
	cells_are pkg_j parameter_n=5 parameter_m=20 25
	[[ $(cells pkg_j | xargs -n1 | sort | xargs) == '11.000000 13.000000 15.000000 21.000000 23.000000 25.000000' ]]
}

@test "bench names the fastest setting, the most frugal and the front between them" {
	# By rate, so that the host's speed does not matter: only 40 is beaten in both.
	echo '[ "$1" = 40 ] && echo 40 ops/s && ./use 190 && exit; echo "$1" ops/s; ./use "$2"' >job
	on_tree bench -r 2 -o out.json --rate '(\d+) ops' -L x '10000 1,1000000 200,100000 14,40' 'sleep 0.05; sh job {x}'
	holds '.sweep | .fastest.number == 2 and ([.front[].number] | index(4) == null and index(2) != null)'
	said "Fastest: 'x=1000000 200'"
	said 'Most work per joule: '
}

@test "bench runs the hooks around each turn, with the setting's values" {
	on_tree bench -r 4 -L v a,b --setup 'echo -n S{v} >>log' -p 'echo -n p{v} >>log' \
		--conclude 'echo -n c{v} >>log' --cleanup 'echo X{v} >>log' 'echo -n r{v} >>log'
	succeeded
	run ! grep -vxE 'Sa(paraca)+Xa|Sb(pbrbcb)+Xb' log
	(($(grep -o r log | wc -l) == 8 && $(wc -l <log) >= 5))
}

@test "bench cleans up after a failure and after Ctrl-C" {
	on_tree bench --cleanup 'touch clean' --conclude 'touch concluded' false
	exited 1
	rm clean concluded
	on_tree bench --setup false --cleanup 'touch clean' 'touch ran'
	said "--setup 'false' failed"
	rm clean
	on_tree bench --cleanup 'sleep 0.05; touch clean' --conclude 'touch concluded' 'kill -INT $PPID; exec sleep 30'
	exited 130
	[[ -e clean && -e concluded && ! -e ran ]]
	on_tree bench -r 1 --cleanup false true
	exited 1
}

@test "bench's -s and -c keep their meanings, and take hyperfine's for a command" {
	on_tree bench -r 1 -o out.json -s 'PkgWatt, power' -c 0-1 -s 'touch set' -c 'touch clean' true
	succeeded
	[[ -e set && -e clean ]]
	on_tree bench -s PkgWat true
	exited 2
	said PkgWatt
}

@test "bench divides work by time and by joules" {
	on_tree bench -r 2 -o out.json --work '([0-9,]+) requests' \
		'echo 7 requests; echo "served 1,200 requests" >&2; ./use 4' 'echo 900 requests; ./use 2'
	holds '[.results[].mean | .work, .work_per_j] == [1200, 300, 900, 450] and .main_key == "work_per_j"'
	holds 'all(.results[].runs[]; (.work_per_s * .elapsed_s / .work - 1 | fabs) < 0.001)'
	said 'does 50% more work per joule than'
	on_tree bench -r 1 -o out.json --rate 'rate: \d+' 'seq 600000; echo rate: 50; ./use 4'
	holds '.results[0].mean | .work_per_s == 50 and (.work_per_j * .pkg_w / 50 - 1 | fabs) < 0.001'
}

@test "bench stops at a run without the number, and shows the end of its output as text" {
	on_tree bench --work '(\d+) tokens' 'seq 100; printf "out of \033[2Jmemory"'
	exited 1
	said 'matches no line'
	said '| 100'
	never_said '| 90'
	never_said $'\e'
}

@test "bench --precision goes on until the interval is tight, or says that it is not" {
	on_tree bench --precision 40% -M 60 -o out.json -p 'sleep 0.001' './use 10' './use 2 40'
	holds '(.results[0].runs | length) > 10 and .complete'
	holds 'compared("pkg_j") | (.ci95[1] - .ci95[0]) / 2 / .ratio <= 0.4'
	on_tree bench --precision 0.001% --max-time 50ms './use 10' './use 2 40'
	succeeded
	said 'the precision of 0.001% was not reached'
}

@test "bench's gate passes, fails, or says that it cannot tell" {
	while IFS='|' read -r rule other expected words; do
		rm -f uses
		on_tree bench -r 3 --fail-if "$rule" './use 99 100 101' "./use $other"
		exited "$expected"
		printed "$words"
	done <<-'CASES'
		pkg_j>+3%|100 99 101|0|Gate pkg_j>+3% passed.
		 Pkg_J > 3 % |109 110 111|3|failed: './use 109 110 111' uses 10% more energy
		pkg_j>+3%|80 100 120|4|cannot be ruled out
		pkg_j>+3%|49 50 51|0|passed
		pkg_j<-3%|49 50 51|3|uses 50% less energy
		pkg_j>+3%|-1|1|pkg_j was not measured for './use -1'
	CASES
	on_tree bench -q -r 2 -o out.json --fail-if 'pkg_j>+3%' './use 1' './use 2'
	said 'Gate pkg_j>+3% failed'
	holds '.gates[0].outcome == "failed"'
}

@test "bench refuses a gate, sweep or pattern that cannot work, before it runs anything" {
	while IFS='|' read -r arguments expected message; do
		eval "on_tree bench 'touch ran' $arguments"
		exited "$expected"
		said "$message"
		[[ ! -e ran ]]
	done <<-'CASES'
		true --fail-if 'ram_j>3%'|1|ram_j cannot be measured
		true --fail-if 'joules>3%'|2|no figure 'joules'
		true --fail-if 'work_per_j<-3%'|2|needs --work
		true --fail-if 'pkg_j>3'|2|such as 'pkg_j>+3%'
		--fail-if 'pkg_j>3%'|2|needs a second command
		-P n 1 999999999999|2|at most 1000
		-P n 0.1 0.5|2|need a step
		-L n a -L n b|2|given twice
		-D 2|2|step of -P
		--work '(a'|2|no extended regular expression
		--precision 1|2|a percentage
		--precision 1% -r 5|2|does not go with
		--label run=1|2|has a column 'run'
	CASES
}

@test "bench uses the battery where there is no energy counter, and gives the time left" {
	rm -r "${ROOT:?}/$POWERCAP"
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=20000000 energy_now=50000000
	on_tree bench -r 2 -o out.json true
	holds '.main_key == "battery_j" and all(.results[0].runs[]; (.battery_j / .elapsed_s - 20 | fabs) < 0.1)'
	said 'would last about 2 h 30 min at the 20.00 W of command 1'
	said 'Bat_J is an estimate'
	said 'too short for a battery'
}

@test "bench warns when the processor adds noise to its energy" {
	set_msr 0 0xBC 1
	on_tree bench -r 1 './use 1'
	said 'adds noise'
}

@test "bench --input and --output give each run its streams" {
	echo '5 items' >in
	on_tree bench -r 2 --input in --output kept --work '\d+' -o out.json cat
	holds '[.results[0].runs[].work] == [5, 5]'
	cmp in kept
}

@test "bench says how to quote a command after --" {
	on_tree bench -- cat no-such-program
	exited 1
	said 'each word after -- is a command of its own'
}

@test "--duration goes on for that long, however many runs that takes" {
	on_tree bench --duration 1ms -o out.json 'sleep 0.01'
	holds '.complete and (.results[0].runs | length) == 1'
	on_tree bench --duration 1h --max-runs 600 -N -o out.json true
	holds '.complete and (.results[0].runs | length) == 600'
	on_tree bench --duration 1 --runs 3 true
	exited 2
}

@test "bench runs a command with its secret, and neither it nor compare shows that" {
	on_tree bench -r 2 -o b.json -o b.csv -o b.md -o b.html --export-json x.json \
		--export-csv x.csv --export-markdown x.md -L n 1,2 'echo --token=hunter{n} >>ran'
	succeeded
	[[ $(sort -u ran | xargs) == '--token=hunter1 --token=hunter2' ]]
	never_said hunter
	output=$(cat b.* x.*)
	never_printed hunter
	on_tree bench --prepare 'false --token=hunter1' true
	said "'false --token=***' failed"
	# Two commands that differ only in their secrets must stay two.
	jq -n '{results: [range(2) as $n | {command: "a --token=hunter\($n)", times: [1 + $n]}]}' >old.json
	run --separate-stderr "$PWRSTAT" compare --json old.json
	never_printed hunter
	never_said hunter
	jq_holds '[.parts[0].results[].mean.elapsed_s] == [1, 2]' <<<"$output"
}

@test "bench masks a parameter that is named like a secret or stands in the place of one" {
	on_tree bench -r 1 -o b.json -o b.csv -o b.md -o b.html --export-json x.json --export-csv x.csv \
		--export-markdown x.md -L api_key hunter1,hunter2 -L t hunter3 -L flag --password=hunter4 -L n 7 \
		-p 'true --token={t}' 'echo {api_key} {flag} {n} >>ran'
	succeeded
	[[ $(sort ran | xargs) == 'hunter1 --password=hunter4 7 hunter2 --password=hunter4 7' ]]
	never_said hunter
	jq_holds '.results[1].parameters == {api_key: "***", t: "***", flag: "--password=***", n: "7"}' b.json
	output=$(cat b.* x.*)
	never_printed hunter
	on_tree bench -L password hunter1 --name 'as {password}' 'false {password}'
	said "'false ***' failed"
}

@test "bench refuses a line that would mean something else, with what was meant" {
	while IFS='|' read -r arguments message; do
		eval "on_tree bench $arguments 'touch ran'"
		exited 2
		said "$message"
		[[ ! -e ran ]]
	done <<-'CASES'
		-n 5|for a number of runs write --runs
		-qn5|for a number of runs write --runs
		-i 1|-i is --ignore-failure and takes no value
		-i 500ms|-i is --ignore-failure and takes no value
		-- sleep 0.01|put each command in quotes
		-S ./bench.sh|for another program write --shell
		--output a --output b true|hyperfine 1.15
		--show-output --output a|hyperfine 1.15
		--sort mean-time|hyperfine 1.15
		--reference true|hyperfine 1.15
		--reference-name a|hyperfine 1.15
		--ignore-failure=1,2|takes no value
		'touch $HYPERFINE_ITERATION'|HYPERFINE_ITERATION is not set
		-p 'touch $HYPERFINE_ITERATION'|HYPERFINE_ITERATION is not set
	CASES
	on_tree bench -r 1 --command-name 5 -n v2 -S "$BASH --norc" -o out.json true true
	holds '[.results[].name] == ["5", "v2"]'
}

@test "bench's gate does not take failed runs for a saving, unless their status is expected" {
	on_tree bench -r 3 -i --fail-if 'pkg_j>+3%' './use 10' './use 1; exit 7'
	exited 1
	printed "Gate pkg_j>+3% not checked: './use 1; exit 7' cannot be judged: some runs failed."
	never_printed 'less energy'
	on_tree bench -r 3 --expect-status 7 --fail-if 'pkg_j>+3%' './use 10' './use 1; exit 7'
	succeeded
	on_tree bench -r 3 --expect-status 7 'exit 6'
	exited 1
}

@test "an undecided gate names enough runs to decide it" {
	on_tree bench -r 3 --fail-if 'pkg_j>+3%' './use 95 100 105' './use 105 95 100'
	exited 4
	[[ $output =~ About\ ([0-9]+)\ runs\ of\ each\ would\ decide\ it ]]
	# A standard deviation of 4.1% needs 2 * (2 * 4.1 / 3)^2 = 15 runs.
	runs=${BASH_REMATCH[1]}
	((runs >= 15 && runs <= 80))
	on_tree bench -r "$runs" --fail-if 'pkg_j>+3%' './use 95 100 105' './use 105 95 100'
	succeeded
}

@test "without energy, bench shows CPU time and its refusal points to it" {
	rm -r "${ROOT:?}/$POWERCAP"
	on_tree bench --fail-if 'pkg_j>+3%' true true
	exited 1
	said "CPU time can stand in, as in 'cpu_s>+3%'"
	on_tree bench --fail-if 'instructions>+3%' true true
	exited 1
	said 'instructions cannot be measured: --sysroot leaves perf out; gate on cpu_s'
	make_burner
	on_tree bench -r 4 -o out.json --fail-if 'cpu_s>+20%' './burn 0.05; sleep 0.1' './burn 0.15'
	exited 3
	said 'CPU_s'
	holds '[.results[].mean.cpu_s] | .[0] >= 0.05 and .[0] < 0.09 and .[1] >= 0.15 and .[1] < 0.19'
	holds '.main_key == "elapsed_s" and all(.results[].mean | keys[]; endswith("_j") | not)'
}

@test "bench's CPU time has the command's orphans and survivors, and no hook's or earlier run's" {
	make_burner
	mkfifo burnt
	on_tree bench -r 2 -o out.json -p '(./burn 0.1 &)' \
		'(./burn 0.1 >burnt &); cat burnt; sleep 0.2' \
		'(./burn 0.1 && echo >burnt && ./burn 0.2) & cat burnt'
	holds 'all(.results[].runs[]; .cpu_s >= 0.08 and .cpu_s < 0.17)'
}

@test "bench's commands get the caller's signals, limits, files and environment" {
	state="grep -E '^(SigBlk|SigIgn|Umask|Cpus_allowed|Max)' /proc/self/status /proc/self/limits"
	as_caller() {
		(ulimit -Sn 99 && exec env -i --ignore-signal=TSTP,CHLD,HUP --block-signal=USR2 A=1 "$@")
	}
	for command in "$state" 'ls /proc/self/fd' env; do
		eval "as_caller $command" >expected
		as_caller "$PWRSTAT" --sysroot "$ROOT" bench -N -r 2 --output found "$command" &>/dev/null
		diff expected found
	done
}
