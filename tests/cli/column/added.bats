#!/usr/bin/env bats
# --add, on files and registers. Perf events need a kernel: see tests/lab/test_consumers.py.
# shellcheck disable=SC2016 # steps are expanded by the shell that runs them

load ../helpers

setup() {
	make_machine 2 2 2
	put sys/count 100
	for cpu in {0..7}; do set_msr "$cpu" 0x10 1 0x100 1000; done
}

# refused SPEC TEXT
refused() {
	on_tree --add "$1"
	exited 2
	said "$2"
}

@test "a register's deltas are summed, over the units of its scope" {
	measure --add msr0x100,Each --add msr256,core,Cores --add package,Packages,msr0x100 -- \
		'for cpu in {0..7}; do set_msr $cpu 0x100 1007; done'
	cells_are each 56
	cells_are cores 28
	cells_are packages 14
}

@test "a file counts once, not once for each CPU" {
	measure --add /sys/count -- 'advance sys/count 5'
	cells_are count 5
	measure --by package --add /sys/count -- 'advance sys/count 5'
	cells_are count '5 -'
}

@test "u32 survives a wrap, and without it a fall is missing" {
	put sys/count $((2 ** 32 - 3))
	measure --add /sys/count,u32,Narrow --add /sys/count,Wide -- 'put sys/count 4'
	cells_are narrow 7
	cells_are wide -
	said 'Wide from file went backwards'
}

@test "average gives the level, and raw all 64 bits" {
	set_msr 0 0x100 0xfedcba9876543211
	measure -c 0 --by cpu --add /sys/count,average --add msr0x100,raw,Bits -- 'put sys/count -40'
	cells_are count -40
	cells_are bits 0xfedcba9876543211
}

@test "percent is of the TSC, or with usec of the interval" {
	measure -c 0 --add msr0x100,percent,Share --add /sys/count,percent,usec,Time_Share -- \
		'set_msr 0 0x10 40000001 0x100 10001000; advance sys/count 20000; sleep 0.2'
	cells_are share 25~1
	cells_are time_share "$(awk "BEGIN { print 2 / $(cells interval_s) }")~0.5"
}

@test "keys are valid and unique, whatever the names" {
	on_tree --csv -i 1ms -n 1 --show CPU --add /sys/count,time --add '/sys/count,9 "lives"' \
		--add /sys/count,Busy% --add /sys/count,Busy% --add msr0x100 --add /sys/count,IPC
	header_is time,elapsed_s,interval_s,time_2,x9_lives,busy,busy_2,m0x100,ipc_2
}

@test "letter case, spaces and empty parts change nothing" {
	measure --add ' MSR0x100 , Core,,DELTA , Cores'$'\r' -- 'set_msr 0 0x100 1003'
	cells_are cores 3
}

@test "an added column can be hidden and required like any other" {
	on_tree --csv -i 1ms -n 1 --add /sys/count --add /sys/count,Other --hide count
	has_column other
	lacks_column count
	on_tree --add /sys/nothing,Gone --require gone
	exited 1
	said 'there is no file /sys/nothing'
}

@test "a counter that cannot be read stays, empty, with the reason" {
	put sys/word hello
	measure --add /sys/word --add msr0x9000,Far --add perf/msr/tsc -- true
	cells_are word -
	cells_are far -
	cells_are perf_tsc -
	said '/sys/word holds no number'
	said 'no perf event is opened under --sysroot'
}

@test "a malformed specification is refused, and its faulty part quoted" {
	refused core,msr0xZZ "'msr0xZZ' should be msr and a 32-bit address"
	refused msr0x100000000 "'msr0x100000000' should be"
	refused core,sys/count "'sys/count' is no counter"
	refused msr1,pakage,Name "'pakage' and 'Name' cannot both be the name"
	refused msr1,core,package "'package' contradicts 'core'"
	refused msr1,/sys/count "'/sys/count' is a second counter"
	refused 'perf/ /cycles' "'perf/ /cycles' should be perf/PMU/EVENT"
	refused 'perf/cpu/ /' "'perf/cpu/ /' should be perf/PMU/EVENT"
	refused perf/cpu,Name "'perf/cpu' should be perf/PMU/EVENT"
	refused perf/cpu/event=1,umask=x/,Name "'umask=x' should be a term and a number"
	refused perf/cpu/event=1,umask=2,Name "'umask=2' stands outside the slashes"
	refused perf/tracepoint/cpu_idle "'cpu_idle' should be GROUP:NAME"
	refused pmt,name=X "'pmt' telemetry is not supported"
	refused "msr1,$(printf %049d 0)" 'is too long for a name'
	refused "/$(printf %01024d 0)" 'longer than 1024 bytes'
}
