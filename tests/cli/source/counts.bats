# The kernel's own accounts: /proc/stat, /proc/interrupts, cpuidle and cpufreq.

load ../helpers

@test "iowait that falls by a tick makes no spike" {
	make_machine 1 2 1
	set_stat '0 0 0 0 500 20 0 0 0' '1 0 0 0 500 20 0 0 0'
	measure --by cpu -- "set_stat '0 100 0 0 500 19 0 0 0' '1 25 0 0 576 19 0 0 0'"
	cells_are busy_pct '100 25'
}

@test "guest time is already inside user time" {
	make_machine 1 1 1
	set_times 1 0 0
	measure -- "set_stat '0 100 0 0 100 0 0 0 0 100 0'"
	cells_are busy_pct 50
}

@test "stolen time that falls costs only Steal%" {
	make_machine 1 1 1
	set_intel 0x55 hypervisor
	set_stat '0 0 0 0 0 0 0 0 832457533'
	measure -- "set_stat '0 10 0 0 30 0 0 0 100'" "set_stat '0 20 0 0 38 0 0 0 102'"
	cells_are busy_pct '25 50'
	cells_are steal_pct '- 10'
}

@test "interrupts are mapped by each text's own header, and rows of one number are no CPU's" {
	make_machine 1 3 1
	set_interrupts '0 1 2' '9: 10 1000 20 acpi' 'NMI: 0 0 0' 'ERR: 0'
	measure --by cpu -- \
		"set_online 0,2; set_interrupts '0 2' '9: 11 25 acpi' 'NMI: 2 0' 'ERR: 700'"
	cells_are irq '3 - 5'
	cells_are nmi '2 - 0'
}

@test "a /proc/interrupts of 700 kB is read to its end" {
	make_machine 1 2 1
	for count in 1 2; do
		awk -v n=$count 'BEGIN { print "CPU0 CPU1"
			for (i = 0; i < 5000; i++) printf "%d: %d %d %130s\n", i, n, 2 * n, "device" }' \
			>"$ROOT/interrupts$count"
	done
	cp "$ROOT/interrupts1" "$ROOT/proc/interrupts"
	measure --by cpu -- "cat '$ROOT/interrupts2' >'$ROOT/proc/interrupts'"
	cells_are irq '5000 10000'
}

@test "an interrupt cell wraps at 32 bits, and a row that comes or goes makes no spike" {
	make_machine 1 2 1
	set_interrupts '0 1' '9: 4294967000 0 acpi' '24: 5000000 5000000 eth0' 'LOC: 0 0'
	measure --by cpu -- "set_interrupts '0 1' '9: 704 0 acpi' 'LOC: 0 3'" \
		"set_interrupts '0 1' '9: 704 0 acpi' '24: 5000000 5000000 eth0' 'LOC: 1 3'"
	cells_are irq '1000 3 1 0'
}

@test "idle columns come from the names that the machine has" {
	make_machine 1 1 1
	measure -e cpuidle -- :
	never_printed idle_
	add_idle_states 0 POLL C1_ACPI C6P
	measure -e cpuidle -- "advance $CPUS/cpu0/cpuidle/state1/usage 4 $CPUS/cpu0/cpuidle/state2/usage 9"
	cells_are idle_c1_acpi_count 4
	cells_are idle_c6p_count 9
	has_column idle_c6p_pct
	lacks_column idle_c6_pct
}

@test "CPUs with different idle states get the union of their names" {
	make_machine 1 2 1
	add_idle_states 0 POLL C1 C6
	add_idle_states 1 POLL C1E C6 C10
	step="advance $CPUS/cpu0/cpuidle/state1/usage 1 $CPUS/cpu1/cpuidle/state1/usage 2 $CPUS/cpu1/cpuidle/state3/usage 3"
	measure --by cpu -e cpuidle -- "$step"
	cells_are idle_c1_count '1 -'
	cells_are idle_c1e_count '- 2'
	cells_are idle_c10_count '- 3'
	measure -e cpuidle -- "$step"
	cells_are idle_c10_count 3
	never_said incomplete
}

@test "a frequency of 0 or <unknown> is missing, and leaves the mean alone" {
	make_machine 1 5 1
	set_cpufreq 0 scaling_cur_freq=0
	set_cpufreq 1 'scaling_cur_freq=<unknown>'
	set_cpufreq '2 3 4' scaling_cur_freq=2400000
	measure --by cpu -- :
	cells_are cur_mhz '- - 2400 2400 2400'
	measure -- :
	cells_are cur_mhz 2400
}

@test "a sum is missing if one of its members is, while a ratio uses the others" {
	make_machine 2 2 1
	add_zone 0 package-0
	add_zone 1 package-1
	set_times 4 50 50
	measure -- "spend 0 5; put $(zone 1)/energy_uj ''; set_stat {0..2}' 51 0 0 53' '3 0 0 0 0'"
	cells_are pkg_j -
	cells_are busy_pct 25
}
