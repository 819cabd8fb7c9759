#!/usr/bin/env bats
# pwrstat -- COMMAND: its totals, its status, its phases, and that it runs as it would alone.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../terminal

setup() {
	make_machine 2 1 1
	add_zone 0 package-0
	add_zone 1 package-1
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	close_terminal
}

holds() {
	jq_holds "$1" out.json >/dev/null || complain "not true: $1 of $(<out.json)"
}

@test "a command keeps its streams and status, and its totals go to standard error" {
	on_tree -- bash -c 'cat; spend 0 5 1 7; exit 3' <<<hello
	exited 3
	[[ $output == hello ]]
	grep -E '^ *12\.00 +[0-9.]+$' <<<"$stderr"
	said '12.00 J in '
	said 'exit status 3'
	said_once 'not wall power'
}

@test "a command that is killed or cannot be run gives a shell's status" {
	on_tree -- sh -c 'kill -KILL $$'
	exited 137
	on_tree -- "$ROOT/proc/cpuinfo"
	exited 126
	run -127 "$PWRSTAT" --sysroot "$ROOT" -o out.json -- no-such-program
	printed "cannot run 'no-such-program'"
}

@test "a command that cannot be started touches no file" {
	printf '#!/no/such/shell\n' >script && chmod +x script
	mkdir night && cd night
	files=(-o log.csv -o log.jsonl.zst -o run.pwr -o run.json -o run.prom -o run.html)
	on_tree -i 1ms -n 2 "${files[@]}"
	: >empty.csv
	printf 'time,elapsed_s,interval_s,pkg_j\n2030-01-31T15:04' >torn.csv
	before=$(sha1sum -- *)
	for command in ./trian.sh ../script "$ROOT/proc/cpuinfo"; do
		for options in "${files[*]} -o empty.csv -o new.csv -o new.json" '--append -o torn.csv'; do
			read -ra words <<<"$options"
			"$PWRSTAT" --sysroot "$ROOT" -i 1ms "${words[@]}" -- "$command" 2>../said || status=$?
			((status >= 126))
			[[ $(<../said) == "pwrstat: cannot run"* || $(<../said) == *$'\n'"pwrstat: cannot run"* ]]
			run -1 grep -E 'replaced|removed' ../said
			[[ $(sha1sum -- *) == "$before" ]]
		done
	done
}

@test "a scheduler's warnings reach the command, and its measurement goes on" {
	signals=(USR2 XCPU ALRM URG PWR RTMIN+2 ABRT PIPE)
	env --default-signal "$PWRSTAT" --sysroot "$ROOT" -q -o out.json -- bash -c '
		for signal; do trap "echo $signal >>got" $signal; done
		touch got; until [[ -e done ]]; do ((SECONDS < 30)) && sleep 0.01 || exit; done; spend 0 5 1 1' \
		- "${signals[@]}" 3>&- &
	eventually test -e got
	for signal in "${signals[@]}"; do
		kill -s "$signal" $!
		eventually grep -qxF "$signal" got
	done
	touch 'done'
	wait $!
	holds '.totals.pkg_j == 6 and .complete and .samples == 1'
}

@test "a signal that the command sends to its parent does not come back" {
	on_tree -o out.json -- bash -c 'kill -USR2 $PPID; sleep 0.2; spend 0 5 1 1'
	succeeded
	holds '.totals.pkg_j == 6'
}

@test "a long command is saved to its recording as it goes, while its log still gets one row" {
	job='spend 0 5 1 1; until (($(wc -l <$0) > 1)); do ((SECONDS < 30)) && sleep 0.1 || exit; done
		spend 0 2 1 2'
	"$PWRSTAT" --sysroot "$ROOT" -q -o run.pwr -o log.csv -- bash -c "$job" run.pwr
	output=$(<log.csv)
	cells_are pkg_j 10
	"$PWRSTAT" replay -q --csv run.pwr | cmp - log.csv
	head -n 2 run.pwr >killed.pwr
	on_kill=$("$PWRSTAT" replay -q -f json killed.pwr)
	jq_holds '.totals.pkg_j == 6 and .complete == false' <<<"$on_kill"
}

@test "a command has the affinity, limits, signal state and descriptors that it would have alone" {
	cpu=$(sed -nE 's/^Cpus_allowed_list:.*[^0-9]([0-9]+)$/\1/p' /proc/self/status)
	in_odd_state() {
		(umask 027 && env --ignore-signal=CHLD,PIPE,HUP,INT --block-signal=USR1,ALRM \
			taskset -c "$cpu" prlimit --nofile=100:200 "$@" 7</dev/null <&-)
	}
	look_at_self() {
		"$@" grep -E '^(Sig[BIP]|ShdPnd|Cap|Cpus_allowed|Umask|NoNewPrivs|Groups)' /proc/self/status
		"$@" cat /proc/self/limits /proc/self/timerslack_ns
		"$@" ls /proc/self/fd
		"$@" env -u _
	}
	for state in env in_odd_state; do
		look_at_self $state >alone
		look_at_self $state "$PWRSTAT" -q -i 0.01 -o log.csv -- >wrapped
		diff alone wrapped
	done
	grep -E '^Max open files +100 +200' wrapped
}

@test "a signal reaches the command, and pwrstat waits for its end" {
	"$PWRSTAT" --sysroot "$ROOT" -q -o out.json -- bash -c \
		'trap "spend 0 5 1 1; exit 9" TERM; touch ready; while sleep 0.01; do :; done' &
	eventually test -e ready
	kill $!
	wait $! || status=$?
	exited 9
	holds '.exit_status == 9 and .totals.pkg_j == 6'
}

@test "a command's totals cover all of it, even when -n ends the rows" {
	on_tree -n 1 --marks -o log.csv -o out.json -- bash -c 'spend 0 1 1 1; echo b >&$PWRSTAT_MARK_FD
		until (($(wc -l <log.csv) == 2)); do sleep 0.01; done; spend 0 10 1 10'
	holds '.totals.pkg_j == 22 and .complete'
	[[ $(wc -l <log.csv) == 2 ]]
}

@test "--user runs the command, and makes the logs and the mark pipe, as that user" {
	((EUID == 0)) || skip "needs root"
	mkdir -m 777 open && cd open
	on_tree --user nobody --marks -o log.csv -o out.json -- sh -c 'id -un; echo a >/dev/fd/$PWRSTAT_MARK_FD'
	succeeded
	[[ $output == nobody && $(stat -c %U log.csv out.json | xargs) == 'nobody nobody' ]]
	holds '.phases[1].name == "a"'
	echo kept >private.csv
	on_tree --user nobody -o private.csv -- true
	exited 1
	[[ $(<private.csv) == kept ]]
}

@test "phases split the totals, and a name that comes again adds to its phase" {
	cat >phases <<-'SCRIPT'
		mark() {
			local rows=$(wc -l <log.csv)
			echo "$1" >&"$PWRSTAT_MARK_FD"
			until (($(wc -l <log.csv) > rows)); do sleep 0.002; done
		}
		spend 0 1 1 1; mark build; spend 0 10 1 10; mark test; spend 0 3 1 4; mark build; spend 0 20 1 20
	SCRIPT
	on_tree --marks --label host=a -o log.csv -o out.json -- bash phases
	grep -E '^build +2 +[0-9.]+ +60\.00 ' <<<"$stderr"
	holds '[.phases[] | [.name, .totals.pkg_j, .complete]] == [["", 2, true], ["build", 60, true], ["test", 7, true]]'
	holds '.totals.pkg_j == 69 and .complete and .exit_status == 0 and .labels == {host: "a"}'
	holds '([.phases[].elapsed_s] | add) - .elapsed_s | fabs < 1e-6'
	output=$(<log.csv)
	cells_are phase '- build test build'
	cells_are pkg_j '2 20 7 40'
}

@test "a document says when its totals are incomplete" {
	measure -o out.json -- 'spend 0 5 1 5' 'spend 0 -3 1 5'
	holds '.complete == false and [.phases[].complete] == [true, false]'
	said 'totals are incomplete'
}

@test "a document describes the machine as info --json does" {
	on_tree -o out.json -- true
	on_tree info --json
	jq_holds --argjson info "$output" '.info == $info' out.json
}

@test "a counter that never moves gives no totals, however short the first phase" {
	on_tree --marks -o out.json -- bash -c "echo early >&\$PWRSTAT_MARK_FD; sleep 0.3"
	holds '.totals.pkg_j == null and .totals.pkg_w == null'
}

@test "marks on standard input may have CRLF, blank lines, spaces and no last newline" {
	printf ' one \r\n\r\n\ntwo\r\nthree' >marks
	on_tree --marks --csv <marks
	succeeded
	cells_are phase '- one two three'
}

@test "a phase's name stays text, and is cut at 256 bytes between characters" {
	printf '%s\n' '=1+1' '@x' 'a,"b"' $'\e[31m\xff' "x$(printf 'é%.0s' {1..5000})" >marks
	on_tree --marks -o log.csv -o log.jsonl <marks
	output=$(<log.csv)
	printed ",'=1+1,"
	printed ",'@x,"
	printed ',"a,""b""",'
	jq -se '[.[1:][].phase] == ["=1+1", "@x", "a,\"b\"", "[31m\\xff", "x" + "é" * 127]' log.jsonl
}

@test "--marks=FIFO serves writers that come and go, and removes only a FIFO that it made" {
	on_tree --marks=fifo -o log.csv -- sh -c 'echo one >fifo; echo two >fifo'
	output=$(<log.csv)
	cells_are phase '- one two'
	[[ ! -e fifo ]]
	mkfifo fifo
	on_tree --marks=fifo -- true
	[[ -p fifo ]]
	on_tree --marks=log.csv -- true
	exited 2
	said 'not a FIFO'
	on_tree --marks fifo -- true
	said '--marks=FIFO'
}

@test "a command that floods or closes the mark descriptor harms nothing" {
	for abuse in 'seq 100000 >&$fd' 'head -c 500000 /dev/zero >&$fd' 'exec {fd}>&-'; do
		on_tree --marks -o log.csv -o out.json -- bash -c "fd=\$PWRSTAT_MARK_FD; $abuse; exit 5"
		exited 5
		holds '.samples < 5000 and (.phases | length) <= 1001'
		[[ $(wc -l <log.csv) == $(jq '.samples + 1' out.json) ]]
	done
}

@test "a process that outlives the command with the mark descriptor does not hold pwrstat" {
	mkfifo hold
	timeout 20 "$PWRSTAT" --sysroot "$ROOT" -q --marks -o log.csv -- sh -c 'cat hold &'
	: >hold
}

@test "a terminal gets one live line, which fits" {
	for zone in 0:0 1:0; do add_zone $zone dram; done
	add_zone 2 psys
	open_terminal -i 0.05 --marks=fifo -o log.csv
	see ' s  #'
	echo 'a phase with a name that is far too long for any column' >fifo
	see '^[0-9.]+ s  #[0-9]+  a phase.*PkgWatt'
	[[ $(grep -c PkgWatt <<<"$output") == 1 ]]
	terminal send-keys C-c
	see 'ended 0'
	never_printed ' s  #'
}

@test "no live line gets in a command's way, and Ctrl-C ends the command" {
	echo 'until [ $(wc -l <log.csv) -gt 3 ]; do sleep 0.01; done; echo its own; exec sleep 60' >job
	open_terminal -i 0.02 -o log.csv -- sh job
	see '^its own$'
	terminal send-keys C-c
	see 'ended 130'
	printed 'exit status 130'
	never_printed ' s  #'
}

@test "a notice replaces the live line under NO_COLOR too" {
	NO_COLOR=1 open_terminal -i 0.02 -o log.csv
	see ' s  #'
	set_online 0
	see 'CPU 1'
	grep '^pwrstat: CPU 1 went offline$' <<<"$output"
}
