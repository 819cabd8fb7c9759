# Energy from powercap's zones and from registers.

load ../helpers

@test "a counter that wraps gives the true joules" {
	make_machine 1 1 1
	add_zone 0 package-0 262100000000
	measure -- "put $(zone 0)/energy_uj 6671150"
	cells_are pkg_j 50
}

@test "zones of different ranges are each unwrapped alone, and then added" {
	make_machine 2 1 1
	add_zone 0 package-0 262100000000
	add_zone 0:0 dram 65710999613 65712999613
	add_zone 1 package-1
	add_zone 1:0 dram 1000000 65712999613
	measure -- "spend 0 20 1 30 1:0 4; put $(zone 0:0)/energy_uj 3000000"
	cells_are pkg_j 50
	cells_are ram_j 9
}

@test "a fall that is no wrap is missing, with a warning and incomplete totals" {
	make_machine 1 1 1
	add_zone 0 package-0 5000000000
	measure -- 'spend 0 6' 'spend 0 -690' 'spend 0 7'
	cells_are pkg_j '6 - 7'
	said_once 'went backwards'
	said '13.00*'
	said 'The totals are incomplete'
}

@test "without a range, the interval of a wrap is missing and the zone stays in use" {
	make_machine 2 1 1
	add_zone 0 package-0 4000000000 0
	add_zone 1 package-1 4000000000
	rm "$ROOT/$(zone 1)/max_energy_range_uj"
	measure --by package -- "put $(zone 0)/energy_uj 10000 $(zone 1)/energy_uj 10000" 'spend 0 3 1 4'
	cells_are pkg_j '- - 3 4'
}

@test "a package that is listed through MMIO too counts once, by its MSR zone" {
	make_machine 1 1 1
	add_zone 0 package-0 9000000
	add_zone mmio:0 package-0
	measure -- 'spend 0 30 mmio:0 31'
	cells_are pkg_j 30
}

@test "platform, package, cores and memory are four columns, none added to another" {
	make_machine 1 1 1
	add_zone 0 package-0
	add_zone 0:0 core
	add_zone 0:1 dram
	add_zone 1 psys
	measure -- 'spend 1 10 0 4 0:0 1 0:1 2'
	cells_are psys_j 10
	cells_are pkg_j 4
	cells_are cores_j 1
	cells_are ram_j 2
}

@test "the zones of two dies are added on Intel, and repeat the package on AMD" {
	place_cpus '0 0 0 0 0' '1 0 1 1 1'
	set_online 0-1
	add_zone 0 package-0-die-0
	add_zone 1 package-0-die-1
	set_intel 0x55
	measure -- 'spend 0 68 1 68'
	cells_are pkg_j 136
	set_amd aperfmperf
	measure -- 'spend 0 68 1 68'
	cells_are pkg_j 68
}

@test "zones go by their names and parents, never by their numbers" {
	place_cpus '0 0 0 0' '1 1 0 1' '2 10 0 2'
	set_online 0-2
	add_zone 0 package-0
	add_zone 1 psys
	add_zone 2 package-1
	add_zone a package-10
	for id in 0 2 a; do add_zone $id:0 dram; done
	measure --by package -- 'spend 0 10 1 99 2 20 a 30 0:0 1 2:0 2 a:0 3'
	cells_are package '0 1 10'
	cells_are pkg_j '10 20 30'
	cells_are ram_j '1 2 3'
	cells_are psys_j '99 - -'
}

@test "the core zone of AMD, which is one core's, is not shown as all cores'" {
	make_machine 1 2 2
	set_amd rapl
	add_zone 0 package-0
	add_zone 0:0 core
	measure -- 'spend 0 60 0:0 3'
	cells_are pkg_j 60
	lacks_column cores_j
}

@test "the raw unit of DRAM energy goes by the model, the package's by its register" {
	make_machine 1 1 1
	set_msr 0 0x606 0xA0E03 0x611 1 0x619 1
	measure -s Pkg_J,RAM_J -- 'set_msr 0 0x611 "1 + (8 << 14)" 0x619 "1 + (2 << 16)"'
	cells_are pkg_j 8
	cells_are ram_j 2
	set_intel 0x9E
	measure -s Pkg_J,RAM_J -- 'set_msr 0 0x611 "1 + (9 << 14)" 0x619 "1 + (4 << 16)"'
	cells_are pkg_j 1
	cells_are ram_j 8
}

@test "dangling links to zones cost the power columns only, and the reason is given" {
	make_machine 1 1 1
	set_times 1 0 0
	mkdir -p "$ROOT/$POWERCAP"
	ln -s ../../devices/virtual/powercap/intel-rapl/intel-rapl:0 "$ROOT/$POWERCAP"
	measure -- 'set_times 1 1 3'
	cells_are busy_pct 25
	lacks_column pkg_w
	said 'lead nowhere, as in a container'
}

@test "a guest without zones has no power columns, and is told why" {
	make_machine 1 1 1
	set_intel 0x55 hypervisor
	set_times 1 0 0
	mkdir -p "$ROOT/$POWERCAP"
	measure -- 'set_times 1 1 3'
	cells_are busy_pct 25
	lacks_column pkg_w
	said 'virtual machine'
}

@test "a package that never moves is not counting, while idle graphics are truly 0" {
	make_machine 1 1 1
	add_zone 0 package-0
	add_zone 0:0 uncore
	measure -- 'sleep 0.02' 'spend 0 5'
	cells_are pkg_j '- 5'
	cells_are gpu_j '0 0'
	said_once 'is not counting'
}

@test "a NUMA node is not a package" {
	make_machine 2 4 1
	for node in {0..7}; do put "sys/devices/system/node/node$node/cpulist" "$node"; done
	add_zone 0 package-0
	add_zone 1 package-1
	measure --by package -- 'spend 0 100 1 200'
	cells_are pkg_j '100 200'
}

@test "energy that SGX or the filtering bit makes noisy is shown, with the caveat" {
	make_machine 1 1 1
	add_zone 0 package-0
	measure -- 'spend 0 5'
	never_said noise
	set_intel 0x9E sgx
	measure -- 'spend 0 5'
	cells_are pkg_j 5
	said_once 'adds noise'
	set_intel 0x9E
	set_msr 0 0xBC 1
	measure -- 'spend 0 5'
	said_once 'adds noise'
}

@test "a battery gives the machine's draw only while it discharges, and a mouse's never" {
	make_machine 1 1 1
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging current_now=-1500000 voltage_now=12000000
	put_in "$SUPPLIES/mouse" type=Battery scope=Device status=Discharging power_now=1000000
	measure -- : "put $SUPPLIES/BAT0/status Charging"
	cells_are battery_w '18 -'
}

# As on a real machine, CPU 0 cannot go offline. A CPU's target is 0 from when it begins to leave.
make_removable() {
	local cpu
	put "$CPUS/cpu0/hotplug/target" 236
	for cpu; do put "$CPUS/cpu$cpu/online" 1 "$CPUS/cpu$cpu/hotplug/target" 236; done
}

@test "a zone and an uncore are left alone once their last CPU could be next to go" {
	make_machine 2 3 1
	place_cpus '0 0 0 0 0' '1 0 1 1 0' '2 0 2 2 0' '3 1 0 3 0' '4 1 1 4 0' '5 1 2 5 0'
	make_removable 1 2 3 4 5
	add_zone 0 package-0
	add_zone 1 package-1
	put_in "$CPUS/intel_uncore_frequency" package_0{0,1}_die_00/current_freq_khz=1000000
	measure --by package --show Pkg_J,UncMHz -- \
		"spend 0 10 1 20; put $CPUS/cpu1/hotplug/target 0 $CPUS/cpu3/hotplug/target 0" \
		"spend 0 10 1 20; put $CPUS/cpu2/hotplug/target 0 $CPUS/cpu4/hotplug/target 0"
	cells_are pkg_j '10 20 10 -'
	cells_are uncore_mhz '1000 1000 1000 -'
	said_once 'from powercap are missing: a package or die with only one CPU online'
}

@test "each die has a last CPU of its own" {
	make_machine 1 4 1
	place_cpus '0 0 0 0 0' '1 0 1 1 0' '2 0 2 2 1' '3 0 3 3 1'
	make_removable 1 2 3
	add_zone 0 package-0-die-0
	add_zone 1 package-0-die-1
	measure --by die --show Pkg_J -- 'spend 0 10 1 20' \
		"spend 0 10 1 20; put $CPUS/cpu3/hotplug/target 0"
	cells_are pkg_j '10 20 10 -'
}
