# Odd ids, odd files and large machines: every figure lands on its own CPU, core and package.

load ../helpers

@test "rows have the real ids where CPU 0 is offline and the list has holes" {
	place_cpus '4 0 4 4' '5 0 5 5' '20 0 20 20'
	set_online 4-5,20
	set_stat '4 0 0 0 0' '5 0 0 0 0' '20 0 0 0 0'
	measure --by cpu -- "set_stat '4 1 0 0 9' '5 2 0 0 8' '20 3 0 0 7'"
	cells_are cpu '4 5 20'
	cells_are busy_pct '10 20 30'
}

@test "without the online list, a CPU that has no online file is online" {
	place_cpus '0 0 0 0' '1 0 1 1' '2 0 2 2'
	put "$CPUS/cpu1/online" 0 "$CPUS/cpu2/online" 1
	measure --by cpu -- :
	cells_are cpu '0 2'
}

@test "a core is its set of siblings, however far apart they are" {
	place_cpus '0 0 8 0,5' '5 0 8 0,5' '1 0 24 1,6' '6 0 24 1,6' '2 1 8 2'
	set_online 0-2,5-6
	set_stat {0,1,2,5,6}' 0 0 0 0'
	measure --by core -- "set_stat '0 1 0 0 9' '1 5 0 0 5' '2 9 0 0 1' '5 3 0 0 7' '6 7 0 0 3'"
	cells_are core '8 24 8'
	cells_are package '0 0 1'
	cells_are busy_pct '20 60 90'
}

@test "cores whose ids repeat within a package stay apart, and are numbered in order" {
	place_cpus '0 0 4 0 0' '1 0 4 1 0' '2 0 4 2 1'
	set_online 0-2
	measure --by core -- :
	cells_are core '0 1 2'
}

@test "huge package ids and any kind of die id are mere labels" {
	place_cpus '0 8442 0 0 -1' '1 36 0 1' '2 37 0 2 70000'
	set_online 0-2
	add_zone 0 package-8442
	add_zone 1 package-36
	add_zone 2 package-37
	measure --by package -- 'spend 0 1 1 2 2 3'
	cells_are package '36 37 8442'
	cells_are pkg_j '2 3 1'
}

@test "packages whose ids are all -1 are told apart by their CPUs" {
	place_cpus '0 -1 0 0' '1 -1 1 1' '2 -1 0 2'
	set_online 0-2
	put_in "$CPUS" cpu{0,1}/topology/core_siblings_list=0-1 cpu2/topology/core_siblings_list=2
	measure --by cpu -- :
	cells_are package '0 0 1'
}

@test "a list that ends in a newline and a NUL is read as usual" {
	make_machine 1 2 2
	printf '0-2\n\0' >"$ROOT/$CPUS/online"
	printf '0-1\n\0' >"$ROOT/$CPUS/cpu0/topology/thread_siblings_list"
	measure --by cpu -- :
	cells_are core '0 0 1'
}

@test "a cpuset does not narrow what is read, and a CPU far beyond those online can join" {
	make_machine 1 2 1
	put "$CPUS/possible" 0-287
	set_times 2 0 0
	taskset -pc "$(taskset -pc $BASHPID | sed -E 's/.*: ([0-9]+).*/\1/')" $BASHPID
	measure --by cpu -- \
		"place_cpus '287 1 0 287'; set_online 0-1,287; set_stat {0,1,287}' 1 0 0 1'" \
		"set_stat {0,1}' 2 0 0 4' '287 4 0 0 2'"
	cells_are cpu '0 1 287 0 1 287'
	cells_are busy_pct '50 50 - 25 25 75'
}

@test "the soft limit on open files is raised for a machine that needs more" {
	make_machine 1 64 1
	add_idle_states "$(seq 0 63)" C1 C6
	ulimit -Sn 100
	measure --show C1,C6 -- "advance $CPUS/cpu63/cpuidle/state1/usage 7"
	cells_are idle_c1_count 0
	cells_are idle_c6_count 7
}

@test "temperatures go by device name, label and package" {
	place_cpus '0 0 0 0' '1 0 4 1' '2 0 8 2' '3 1 0 3' '4 1 4 4' '5 1 8 5'
	set_online 0-5
	add_hwmon 0 nvme nvme0 '1:Core 0:99000'
	add_hwmon 2 coretemp coretemp.1 '1:Package id 1:70000' '2:Core 0:61000' '3:Core 4:62000' '4:Core 8:63000'
	add_hwmon 10 coretemp coretemp.0 '1:Package id 0:50000' '10:Core 8:43000' '2:Core 0:41000' '6:Core 4:42000'
	measure --by core -- :
	cells_are core_temp_c '41 42 43 61 62 63'
	cells_are pkg_temp_c '50 - - 70 - -'
	measure -- :
	cells_are core_temp_c 63
	cells_are pkg_temp_c 70
}

@test "k10temp gives Tdie where Tctl has an offset, whichever numbers it skips" {
	make_machine 2 1 1
	set_amd rapl
	add_hwmon 1 k10temp 0000:00:18.3 1:Tctl:56000 2:Tdie:29000
	add_hwmon 0 k10temp 0000:00:19.3 1:Tctl:48000 3:Tccd1:77000
	measure --by package -- :
	cells_are pkg_temp_c '29 48'
}

@test "a container's /proc/stat that renumbers the CPUs gives no row another CPU's time" {
	place_cpus '8 0 0 8' '9 0 1 9' '24 0 2 24' '25 0 3 25'
	set_online 8-9,24-25
	set_times 4 0 0
	measure --by cpu -- 'set_times 4 1 1'
	cells_are cpu '8 9 24 25'
	lacks_column busy_pct
	said_once 'disagree about which CPUs there are'
}

@test "a /proc/stat that lists more CPUs than are online is matched by number" {
	place_cpus '8 0 0 8' '25 0 3 25'
	set_online 8,25
	set_times 32 0 0
	measure --by cpu -- "set_stat {0..7}' 9 0 0 1' '8 1 0 0 9' {9..24}' 9 0 0 1' '25 2 0 0 8'"
	cells_are busy_pct '10 20'
	said_once 'disagree about which CPUs there are'
}

@test "nothing outside the tree is read through a link, and no FIFO blocks the run" {
	make_machine 1 2 1
	set_cpufreq '0 1' scaling_cur_freq=1000000
	echo 2000000 >"$BATS_TEST_TMPDIR/outside"
	ln -sf "$BATS_TEST_TMPDIR/outside" "$ROOT/$CPUS/cpu1/cpufreq/scaling_cur_freq"
	mkfifo "$ROOT/proc/stat"
	measure --by cpu -- :
	cells_are cur_mhz '1000 -'
}
