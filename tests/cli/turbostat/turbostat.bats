#!/usr/bin/env bats
# --turbostat: its command line, layout, streams and statuses.
# shellcheck disable=SC2016 # steps are expanded by the shell that runs them

load ../helpers

setup() {
	make_machine 2 2 2
	add_zone 0 package-0
	add_zone 1 package-1
	add_idle_states "$(echo {0..7})" POLL C1E
	put_in "$CPUS" cpu{0..7}/thermal_throttle/core_throttle_count=0
}

turbostat() {
	on_tree --turbostat "$@"
}

# around STEP OPTION...: sets $output to the table of one command, with spaces for tabs.
around() {
	turbostat -q "${@:2}" bash -c "$1"
	succeeded
	output=$(tail -n +2 <<<"$stderr" | tr '\t' ' ')
}

# table_is LINE...
table_is() {
	[[ $output == "$(printf '%s\n' "$@")" ]] || complain "expected: $(printf '%s|' "$@")"
}

# columns_are LIST OPTION...
columns_are() {
	turbostat -q -i 0.001 -n 1 "${@:2}"
	header_is "${1//,/$'\t'}"
}

# exits STATUS ARGUMENT...
exits() {
	turbostat "${@:2}"
	exited "$1"
	[[ -z $output && $stderr == turbostat:* ]] || complain 'expected only a message'
}

# Starts a run with long intervals, and waits until it has taken its first snapshot.
start_waiting() {
	mkfifo "$ROOT/keys"
	"$PWRSTAT" --turbostat --sysroot "$ROOT" -S -i 1000 --show CoreThr -o "$LOG" \
		<"$ROOT/keys" 3>&- &
	exec 5>"$ROOT/keys"
	until [[ -s $LOG ]]; do ((SECONDS < 60)) && sleep 0.01; done
}

@test "rows end after their last block, and columns keep turbostat's order" {
	around "spend 0 3 1 4; advance $CPUS/cpu2/thermal_throttle/core_throttle_count 2 \
		$CPUS/cpu4/thermal_throttle/core_throttle_count 5 $CPUS/cpu1/cpuidle/state1/usage 6" \
		-J --show PkgWatt,CoreThr,C1E,CPU,Core,Package
	table_is 'Package Core CPU C1E CoreThr Pkg_J' '- - - 6 5 7.00' '0 0 0 0 0 3.00' '0 0 1 6' \
		'0 1 2 0 2' '0 1 3 0' '1 0 4 0 5 4.00' '1 0 5 0' '1 1 6 0 0' '1 1 7 0'
}

@test "cores go by their first CPU, with decimal ids, and an offline CPU has no row" {
	place_cpus '0 0 0 0,4' '1 1 16 1,5' '2 0 10 2,6' '3 1 0 3,7' \
		'4 0 0 0,4' '5 1 16 1,5' '6 0 10 2,6' '7 1 0 3,7'
	around 'spend 0 1 1 2; set_online 1-7' --show Core,CPU,Pkg_J
	table_is 'Core CPU Pkg_J' '- - 3.00' '0 4 1.00' '16 1 2.00' '16 5' '10 2' '10 6' '0 3' '0 7'
}

@test "--cpu takes a list, core or package, and rows without cells are left out" {
	around 'spend 0 1 1 2' --show Pkg_J
	table_is Pkg_J 3.00 1.00 2.00
	around 'spend 0 1 1 2' --show CPU,Pkg_J -c 5..6
	table_is 'CPU Pkg_J' '- 2.00' '5 2.00' 6
	around true --show CPU -c core
	table_is CPU - 0 2 4 6
	around true --show CPU --cpu package
	table_is CPU - 0 4
}

@test "the platform's energy stands in the summary only" {
	add_zone 2 psys
	around 'spend 0 1 1 2 2 9' -J --show power
	table_is 'Pkg_J Sys_J' '3.00 9.00' 1.00 2.00
}

@test "the header comes with each table, but under --Summary once, or every N rows" {
	turbostat -q -i 0.001 -n 2 -s CPU -c 0
	table_is CPU - 0 CPU - 0
	turbostat -qS -i0.001 -n 3 -s CPU,CoreThr
	table_is CoreThr 0 0 0
	turbostat -qS -i0.001 -n 0x3 -N 2 -s CPU,CoreThr
	table_is CoreThr 0 0 CoreThr 0
}

@test "with nothing to print, it fails and says why" {
	exits 1 -q --no-powercap --show PkgWatt -i 0.001 -n 1
	said 'nothing that was asked for'
}

@test "selections act from left to right" {
	columns_are Package,Core,CPU,POLL%,C1E%,CoreThr,PkgWatt
	columns_are CPU,PkgWatt --hide PkgWatt --enable C1E --show pkgwatt -sh CPU
	columns_are Package,Core,CPU,POLL-,POLL,C1E-,C1E,C1E+,CoreThr -hi power,idle -e cpuidle
	columns_are CPU --show CPU,L2MRPS,ThreadC,Pk%pc10,C7s%,UMHz0.0
	turbostat --list --hide sysfs
	table_is usec,Time_Of_Day_Seconds,Package,Core,CPU,CoreThr,PkgWatt
}

@test "ids appear where they tell CPUs apart, and never so as to confuse a parser" {
	put_in "$CPUS" cpu{0..3}/cache/index3/id=0 cpu{4..7}/cache/index3/id=1 cpu{0..3}/node0/x= \
		cpu{4..7}/node1/x= cpu{0..3}/topology/cluster_id=0 cpu{4..7}/topology/cluster_id=8
	columns_are Package,L3,Module,Core,CPU --show topology
	columns_are Package,L3,Core,CPU --show all --hide usec,Time_Of_Day_Seconds,sysfs,power,CoreThr
	put_in "$CPUS" cpu{4..7}/topology/physical_package_id=0
	columns_are Node,Core,CPU --hide idle,power,CoreThr
}

@test "added columns come last first, and their deltas are averaged" {
	put sys/count 0
	for cpu in {0..7}; do set_msr "$cpu" 0x100 0x1000000ab; done
	around 'advance sys/count 4; set_msr 0 0x100 0x1000000b3' --show CPU -c 0-1,4,6 \
		--add msr0x100,Rise --add /sys/count,package,File --add msr0x100,u32,raw
	table_is 'CPU M0x100 Rise File' '- - 2 4' '0 000000b3 8 4' '1 000000ab 0' '4 000000ab 0 4' \
		'6 000000ab 0'
}

@test "no cell is ever empty, and a state that a CPU lacks was never entered" {
	rm -r "$ROOT/$CPUS/cpu1/cpuidle/state1"
	around "put $CPUS/cpu0/thermal_throttle/core_throttle_count x $(zone 0)/energy_uj x" \
		-c 0-1 --show CPU,C1E,CoreThr,PkgWatt
	table_is 'CPU C1E CoreThr PkgWatt' '- 0 - nan' '0 0 - nan' '1 0'
}

@test "a command keeps its streams and options, and its table follows the elapsed time" {
	turbostat -q -S -i 0.001 -n 1 --show CoreThr bash -c 'echo "$@"; kill -USR1 $PPID' - -S --help
	table_is '-S --help'
	[[ $stderr =~ ^[0-9]+\.[0-9]{6}\ sec$'\nCoreThr\n0'$ ]]
}

@test "--out takes the description and the tables, whatever its extension" {
	turbostat -o "$LOG" -S --show CoreThr -i 0.001 -n 1
	[[ -z $output && -z $stderr ]]
	[[ $(<"$LOG") == 'turbostat version 2026.04.21 - pwrstat '*$'\nCoreThr\n0' ]]
	turbostat -o "$LOG" --list --show CPU
	[[ $(<"$LOG") == CPU ]]
}

@test "the description gives clocks by turbo group, and whole watts of TDP" {
	set_msr 0 0xCE 0x0a0000001800 0x1AD 0x021f25 0x1AF 0x0004 0x606 0xa0e03 0x614 0x4b3
	turbostat -i 0.001 -n 1
	said $'10 * 100.0 = 1000.0 MHz max efficiency frequency\n24 * 100.0 = 2400.0 MHz base frequency'
	# The register of core counts overlaps that of ratios here, one byte on: 0x1f, 0x04.
	said $'31 * 100.0 = 3100.0 MHz max turbo 4 active cores\n37 * 100.0 = 3700.0 MHz max turbo 31 '
	said 'cpu0: MSR_PKG_POWER_INFO: 0x000004b3 (150 W TDP, '
}

@test "--Dump prints raw counts, and runs no command" {
	turbostat -q -D --show PkgWatt echo ran
	printed $'CPU: 4\npkg_energy: 00000000000F4240'
	never_printed ran
}

@test "bad usage has turbostat's statuses" {
	exits 1 -he
	exits 1 --interval
	exits 1 -c 99
	exits 1 --add core
	exits 1 -q --add /sys/nothing
	exits 1 -qM --add msr0x10
	exits 2 -i 0.0001
	exits 234 --show PkgWat
	said "the nearest is 'PkgWatt'"
	exits 234 --show Limit%
	exits 255 -n 0
	exits 255 -c 1-x
	exits 255 -c core -c 1
	turbostat --help
	exited 1
	said --num_iterations
	said $'Examples:\n  pwrstat --turbostat'
}

@test "a command's end has turbostat's statuses" {
	turbostat -q sh -c 'exit 137'
	exited 137
	turbostat -q sh -c 'kill -9 $$'
	exited 9
	exits 2 -q "$ROOT/nothing"
	exits 13 -q "$ROOT/proc/cpuinfo"
}

@test "the name turbostat is enough, but not a command's own --turbostat" {
	ln -s "$PWRSTAT" "$ROOT/turbostat"
	run "$ROOT/turbostat" -v
	printed 'turbostat version '
	on_tree -q -- echo --turbostat
	table_is --turbostat
}

@test "Enter takes a sample, and q the last" {
	start_waiting
	printf '\n\nq\n' >&5
	wait $!
	[[ $(<"$LOG") == *$'\nCoreThr\n0\n0\n0' ]]
}

@test "SIGINT prints the interval and succeeds" {
	start_waiting
	kill -INT $!
	wait $!
	[[ $(<"$LOG") == *$'\nCoreThr\n0' ]]
}

@test "SIGTERM kills it without a further table" {
	start_waiting
	kill -TERM $!
	wait $! || status=$?
	exited 143
	[[ $(<"$LOG") != *CoreThr* ]]
}

@test "a named column that is missing is explained, but --quiet passes over absent hardware" {
	turbostat -i 0.001 -n 1 --show CPU,GFXMHz
	said 'turbostat: GFXMHz cannot be measured'
	turbostat -q -i 0.001 -n 1 --show CPU,GFXMHz
	[[ -z $stderr ]]
	turbostat -q -i 0.001 -n 1 --show GFXMHz
	said 'turbostat: GFXMHz cannot be measured'
}
