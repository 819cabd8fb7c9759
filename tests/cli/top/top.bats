#!/usr/bin/env bats
# `pwrstat top` in tmux, on recordings whose figures follow from arithmetic, and live on a tree.
# shellcheck disable=SC2154,SC2016

load ../helpers
load ../terminal

# In the first second of `two` all 32 CPUs are 20% busy; in the second CPU 5 is 90% busy and the
# others 50%. A package draws 40 W, plus 110 W times its load, of a limit of 150 W.
setup_file() {
	cd "$BATS_FILE_TMPDIR" && PYTHONPATH=$BATS_TEST_DIRNAME/../../bench python3 -Bc '
from recordings import GpuServer, Server
def record(name, *loads, machine=Server):
    server = machine(len(loads[0]))
    with open(name, "w") as file:
        file.write(server.header())
        file.writelines(server.interval(n, server.readings(load)) for n, load in enumerate(loads))
record("two.pwr", [0.2] * 32, [0.5] * 5 + [0.9] + [0.5] * 26)
record("gpus.pwr", [0.5] + [0.1] * 7, machine=GpuServer)
record("large.pwr", [0.0] * 511 + [1.0])'
}

setup() {
	cd "$BATS_FILE_TMPDIR" || return
	export LC_ALL=C.UTF-8 TZ=UTC
}

teardown() {
	close_terminal
}

# in_window COLUMNS ROWS LINE: runs a line of bash, in which $PWRSTAT is set.
in_window() {
	terminal -u new-session -d -x "$1" -y "$2" bash -c \
		'trap : INT; before=$(stty -g); eval "$0"; echo "ended $?"
		[[ $(stty -g) == "$before" ]] && echo restored; read -r' "$3"
}

# shows PATTERN...: waits for each.
shows() {
	local pattern
	for pattern; do eventually screen_has "$pattern" || { screen_text && return 1; }; done
	output=$(screen_text)
}

press() {
	terminal send-keys "$@"
}

@test "the overview gives the recording's figures, and a reference the change from them" {
	mkfifo "$BATS_TEST_TMPDIR/pipe" && exec 7<>"$BATS_TEST_TMPDIR/pipe"
	in_window 80 24 "\$PWRSTAT top - <$BATS_TEST_TMPDIR/pipe" 7>&-
	head -n 2 two.pwr >&7
	shows 'CPUs 124.0 W +limit 300 W' 'Busy .* 20.0%' 'C6 .* 64.0%' 'Package 1 .* 62.0 W 53°C'
	press r
	shows 'change since'
	tail -n 1 two.pwr >&7
	shows 'CPUs 192.[78] W .* \+68.[78]' 'Package 1 .* 95.0 W \+33.0' '369 J in 0:02'
	exec 7>&-
	shows END
	press q
	shows 'ended 0' restored
}

@test "a file plays with pause and step, and the table sorts and scrolls" {
	{ cat two.pwr && tail -n 1 two.pwr | sed 's/"2000000000"/"3000000000"/'; } >"$BATS_TEST_TMPDIR/three.pwr"
	in_window 80 24 "sleep 0.2; \$PWRSTAT top $BATS_TEST_TMPDIR/three.pwr"
	press p 3
	shows 'at 0:01 .* PAUSED' 'all .* 20.00'
	press n
	shows 'at 0:02 .* PAUSED' 'Rows 1 to 18 of 32'
	[[ $(sed -n 5p <<<"$output") =~ ^\ +0\ +2\ +5\ .*\ 90.00 ]] || complain 'CPU 5 should be first'
	press I End
	shows 'Rows 15 to 32 of 32' '▲Busy%'
	[[ $(sed -n 22p <<<"$output") == *' 90.00 '* ]] || complain 'CPU 5 should be last'
	press p
	shows 'at 0:03 .* END'
}

@test "the map holds 512 CPUs, follows a resize, and needs neither colour nor UTF-8" {
	in_window 160 50 'LC_ALL=C NO_COLOR=1 $PWRSTAT top large.pwr'
	shows END
	press Tab
	shows 'highest 100% on CPU 511'
	(($(grep -oE '_+ 0\b' <<<"$output" | wc -l) == 511)) || complain 'expected 511 idle CPUs'
	run -1 grep -P '[^\x00-\x7f]|\x1b\[[0-9;]*3[0-8][;m]' < <(terminal capture-pane -p -e)
	terminal resize-window -x 80 -y 24
	press Right Right
	shows '^ Busy  Clock \[Deep sleep\] Heat .{20,50}100%$' 'highest 80% on CPU 256'
}

@test "columns that are left out leave no empty table, false limit or false verdict" {
	in_window 100 24 '$PWRSTAT top two.pwr --show pkg_w --hide package,core,cpu'
	shows 'CPUs .* limit 300 W' '2 Map +r Reference'
	press 3 2
	shows '<> Figure .* q Quit$'
	run_instead "$PWRSTAT" top two.pwr --hide pkg_w,throttle
	shows '^Power [0-9.]+ W .* Clock'
	never_printed limit
	never_printed throttling
	run_instead "$PWRSTAT" top "$BATS_TEST_DIRNAME/../version1.pwr" --show pkg_w
	shows 'Throttled: package 1 by the power limit, 25%'
}

@test "a guest gets what there is and one cure, and -o logs meanwhile" {
	make_machine 1 2 1 && set_intel 0x55 hypervisor && set_times 2 0 0
	in_window 80 24 "\$PWRSTAT top --sysroot $ROOT -i 50ms -o $LOG"
	shows 'CPU time' 'There are no power.* run' 'every 0.05 s'
	never_printed Package
	never_printed Clock
	press + '?'
	shows 'every 0.1 s' 'any key goes back'
	eventually has_lines "$LOG" 4
	press x q
	shows 'ended 0' restored
	grep -q busy_pct "$LOG"
}

@test "the terminal is restored after a signal, Ctrl-Z or an error" {
	terminal -u new-session -d -x 80 -y 24 'PS1=prompt: bash --norc'
	press '"$PWRSTAT" top two.pwr' Enter
	shows Overview
	press C-z
	shows Stopped
	never_printed Overview
	press fg Enter
	shows Overview
	press q exit Enter
	for ending in C-c "C-\\"; do
		close_terminal || true
		eventually eval '! terminal has-session 2>/dev/null'
		in_window 80 24 '$PWRSTAT top two.pwr'
		shows Overview
		press "$ending"
		shows 'ended 0' restored
	done
	run_instead bash -c '"$PWRSTAT" top two.pwr -o missing/a.csv; echo "ended $?"; read -r'
	shows 'cannot write to' 'ended 1'
	[[ $(terminal display-message -p '#{alternate_on}#{cursor_flag}') == 01 ]]
}

@test "off a terminal, or on one that cannot be drawn on, top points to pwrstat -i 1" {
	run --separate-stderr "$PWRSTAT" top
	exited 2
	said 'pwrstat -i 1'
	in_window 80 24 'TERM=dumb $PWRSTAT top two.pwr'
	shows "type 'dumb'" 'ended 2' restored
}

@test "a picture takes a write or two, not one for each move of the cursor" {
	export ASAN_OPTIONS=detect_leaks=0
	in_window 200 50 "strace -o $BATS_TEST_TMPDIR/calls -s 99999 -e trace=write -P \$(tty) \$PWRSTAT top two.pwr -n 2"
	shows 'ended 0'
	run grep '^write(' "$BATS_TEST_TMPDIR/calls"
	[[ $output == *'Package time'* && $output != *'33]104'* ]] || complain 'the palette was reset'
	((${#lines[@]} < 30)) || complain "${#lines[@]} writes for three pictures"
}

@test "keys work while a pipe has given no interval yet" {
	mkfifo "$BATS_TEST_TMPDIR/pipe" && exec 7<>"$BATS_TEST_TMPDIR/pipe"
	in_window 80 24 "for _ in 1 2 3; do \$PWRSTAT top - <$BATS_TEST_TMPDIR/pipe; echo \"left \$?\"; done" 7>&-
	shows 'waiting for a recording on standard input; Ctrl-C quits'
	head -n 1 two.pwr >&7
	shows 'Waiting for the first interval'
	press r 3 '?' x q
	shows 'left 0'
	head -n 1 two.pwr >&7
	shows 'Waiting for the first interval'
	press C-c
	eventually eval '[[ $(screen_text | tr -d "\n") == *"left 0"*"left 0"*waiting* ]]'
	press C-c
	shows 'ended 0' restored
}

@test "keys work while a pipe is never empty" {
	export PYTHONPATH=$BATS_TEST_DIRNAME/../../bench FLOOD='
import fcntl, sys, recordings
fcntl.fcntl(1, fcntl.F_SETPIPE_SZ, 1 << 20)
sys.stdout.writelines(recordings.Server(8).restless(10**9, hold=1))'
	in_window 80 24 'python3 -Bc "$FLOOD" 2>/dev/null | $PWRSTAT top -'
	shows 'at [0-9:]*[1-9]:[0-9]{2} '
	press q
	shows 'ended 0' restored
}

@test "a log on top's own terminal is refused, under any name" {
	in_window 200 24 'for log in - /dev/stdout /dev/stderr /dev/tty $(tty) /dev/null; do
		$PWRSTAT top two.pwr -n 1 -o $log; echo "$log gave $?"; done'
	shows ended '/dev/null gave 0'
	(($(grep -c 'is the terminal that top draws on' <<<"$output") == 5))
	(($(grep -c 'gave 2' <<<"$output") == 5))
}

@test "a recording of who shows its users, even without watts" {
	make_machine 1 2 1 && set_intel 0x55 hypervisor && set_times 2 0 0
	"$PWRSTAT" who --sysroot "$ROOT" -i 10ms -n 1 -o "$BATS_TEST_TMPDIR/empty.pwr"
	jq -c 'del(.check) | if .type == "who" then .watched_s = 2 |
		.rows = [["process", "compiler", 0, 1, 1, 1.5, 60, [[0, 0]]]] else . end' \
		"$BATS_TEST_TMPDIR/empty.pwr" >who.pwr
	in_window 80 24 '$PWRSTAT top who.pwr'
	shows 'Users of the CPUs' '^compiler .* 75.0%' 'There are no power.* run'
	[[ $(head -n 4 <<<"$output") == *Users* ]] || complain 'room was left for graphs'
	sed 's/"wakeups":false/"wakeups":true/' who.pwr >wakeups.pwr
	run_instead "$PWRSTAT" top wakeups.pwr
	shows 'Causes of wake-ups' '^compiler .* 30.0/s'
}

@test "top records the users that it shows, and its recording still replays as columns" {
	make_machine 1 2 1 && set_intel 0x55 hypervisor && set_times 2 0 0
	local file=$BATS_TEST_TMPDIR/top.pwr
	in_window 80 24 "\$PWRSTAT top --sysroot $ROOT -i 50ms -o $file -o $LOG.prom"
	eventually grep -q '"type":"who"' "$file"
	put proc/10/stat "10 (compiler) S 1$(printf ' 0%.0s' {5..13}) 3$(printf ' 0%.0s' {15..52})"
	eventually grep -q compiler "$file"
	press q
	shows 'ended 0'
	run ! grep pwrstat_who "$LOG.prom"
	"$PWRSTAT" replay -q --csv "$file" | head -n 1 | grep -q busy_pct
	run_instead "$PWRSTAT" top -i 1h "$file"
	shows 'Users of the CPUs' ' compiler .* [0-9.]+%'
}

@test "each GPU has a graph against its limit, and its address gives way to its figures" {
	in_window 80 24 '$PWRSTAT top gpus.pwr'
	shows END
	press 4
	shows 'gpu0 400.0 W .*limit 700 W +gpu1 160.0 W' 'gpu7 160.0 W' '▲Device .* DevTmp$'
	never_printed DevBus' '
	terminal resize-window -x 200 -y 50
	shows 0000:1b:00.0
	press 1
	shows 'GPUs 1520.0 W .* limit 5600 W'
}

@test "a large window shows more figures and more rows, and a small one cuts no word" {
	in_window 200 50 '$PWRSTAT top two.pwr'
	press 2
	shows END '^Clock .* MHz$' '^Deep sleep .*%$' '^Heat .*°C$' ' 5 ▇+·+ +90\b'
	terminal resize-window -x 68 -y 24
	shows '^Made-up server: 2 packages, 16 cores +at 0:02'
	run_instead "$PWRSTAT" top large.pwr
	terminal resize-window -x 200 -y 50
	shows END
	press 2
	shows '^ 496 ▁'
	press 3
	shows 'Rows 1 to 86 of 512' '^ +1 +127 +511 .* ▇+ +0 +21 +42 '
}

@test "a laptop's battery is shown once, with its charge, the time left and a graph" {
	build laptop && build battery 15
	in_window 160 50 "\$PWRSTAT top -i 0.2 --sysroot $ROOT -o $BATS_TEST_TMPDIR/run.pwr"
	shows '^Battery 15.0 W' 'Charge .* 60%' 'Time left +2 h( |$)' '^  +0 .*███'
	[[ $(grep -cE 'Battery|Total|15\.0' <<<"$output") == 1 ]] || complain 'expected the battery once'
	(($(grep -c '^$' <<<"${output#*Charge}") <= 1)) || complain 'expected the whole window to be used'
	press q
	shows 'ended 0'
	run_instead "$PWRSTAT" top "$BATS_TEST_TMPDIR/run.pwr"
	shows '^Battery 15.0 W' 'Charge .* 60%' 'Time left +2 h( |$)'
}

@test "the battery gets its graph when the charger is unplugged, and then has no time left on it" {
	build laptop && build battery 0
	in_window 80 24 "\$PWRSTAT top -i 0.2 --sysroot $ROOT"
	shows 'Battery .* 60%' '^No problem was found here; pwrstat why tests more\.$'
	[[ $output != *"Time left"* ]]
	build battery 10
	shows '^Battery 10.0 W' 'Time left +3 h( |$)'
	build battery 0
	shows '^Battery - ' 'Charge .* 60%'
	[[ $output != *"Time left"* ]]
}

@test "a battery that draws less than the processor has no time left" {
	build laptop && build battery 7
	on_tree -o "$BATS_TEST_TMPDIR/run.pwr" --enable battery_w -- bash -c 'sleep 0.25; spend 0 100'
	in_window 160 50 "\$PWRSTAT top $BATS_TEST_TMPDIR/run.pwr"
	shows '^Battery 7.0 W'
	[[ $output != *"Time left"* ]]
}

@test "two faults make one sentence" {
	build laptop
	put "$CPUS/cpu1/cpuidle/state2/disable" 1 sys/class/thermal/cooling_device0/type Processor \
		sys/class/thermal/cooling_device0/cur_state 2
	in_window 100 24 "\$PWRSTAT top -i 0.2 --sysroot $ROOT"
	shows '^The deepest sleep state is switched off; pwrstat why explains this and 1 more\.$'
}
