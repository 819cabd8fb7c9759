#!/usr/bin/env bats
# `pwrstat why` accuses nothing that was measured otherwise, and clears nothing that it did not read.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031

load ../helpers
load ../terminal
load scene

# add_rated_zone ID NAME LIMIT_WATTS RATED_WATTS
add_rated_zone() {
	add_zone "$1" "$2"
	set_limit "$1" "$3"
	put "$(zone "$1")/constraint_0_max_power_uw" $(($4 * 1000000))
}

@test "turbo that is measured is not called off, though a policy's switch says so" {
	set_amd
	put "$CPUS/cpufreq/boost" 1
	set_cpufreq '0 1' scaling_driver=acpi-cpufreq scaling_governor=schedutil boost=0 \
		scaling_available_frequencies='3000000 1500000' scaling_max_freq=3000000 \
		cpuinfo_max_freq=3700000 scaling_cur_freq=3700000
	why --json "$LOADED"
	verdict_is frequency_cap ok
	set_cpufreq '0 1' scaling_cur_freq=3000000
	why --json 'set_times 2 600 0'
	verdict_is frequency_cap cause
}

@test "a CPU at its lowest clock is slow, even if its base frequency sank with it" {
	set_cpufreq '0 1' scaling_driver=intel_pstate base_frequency=400000 cpuinfo_min_freq=400000 \
		cpuinfo_max_freq=4700000 scaling_max_freq=4700000 scaling_cur_freq=400000
	why --json "$LOADED"
	verdict_is prochot suspect
}

@test "a zone that is switched off is not blamed while the draw is far above its limit" {
	add_rated_zone 0 package-0 4000 4000
	add_rated_zone mmio:0 package-0 1 28
	put "$(zone mmio:0)/enabled" 0
	why --json "$QUIET; spend 0 100; sleep 0.1" # at most 1000 W
	json_is '.findings[] | select(.id == "power_cap").summary' null
}

@test "no power limit is cleared while the throttled time cannot be read" {
	add_rated_zone 0 package-0 4000 4000
	why --json --no-msr "$QUIET; spend 0 1"
	json_is '.findings[] | select(.id == "power_cap") | [.verdict, (.evidence | test("throttled time"))]' \
		'["unknown",true]'
}

@test "each package gets its own finding, and the harmless one comes last" {
	make_machine 2 1 1
	set_cpufreq '0 1' base_frequency=2000000 scaling_cur_freq=1000000
	add_rated_zone 0 package-0 70 150
	add_rated_zone 1 package-1 1 1
	local step='set_stat "0 0 0 0 $1 0 0 0 0 0 0" "1 $1 0 0 0 0 0 0 0 0 0"; spend 1 100'
	why "set -- 300; $step"
	[[ $output == *'SUSPECT: a power limit may hold package 0'*'NOTE: package 1 runs at its'* ]] ||
		complain 'expected both packages'
	why --json "set -- 600; $step"
	verdict_is power_cap suspect
	json_is '[.package_findings[] | select(.id == "power_cap") | [.package, .verdict]]' \
		'[[0,"suspect"],[1,"cause"]]'
}

@test "the newer kernels' second latency device binds too, and its holder is named" {
	set_latency 2000000000
	set_latency 2147483647 cpu_wakeup_latency
	why --json true
	verdict_is latency_limit ok
	set_latency 50 cpu_wakeup_latency
	add_process 41 waker /dev/cpu_wakeup_latency
	why --json true
	printed '/dev/cpu_wakeup_latency allows 50 us to wake; C6 needs 170 us. It is held by waker'
}

@test "a hot-plug SATA port gets no command, and a block whose demand is ignored no blame" {
	put_in sys/class/scsi_host/host0 link_power_management_policy=max_performance \
		link_power_management_supported=0
	put sys/kernel/debug/pmc_core/ltr_show \
		$'0\tPMC0:GBE\tLTR: RAW: 0x1\tNon-Snoop(ns): 0\tSnoop(ns): 61440\tLTR_IGNORE: 1'
	why --devices --json true
	json_is '[.devices[] | [.name, .command]]' '[["SATA port host0",null]]'
	printed 'turn hot-plug off'
}

@test "--check that is cut short does not pass" {
	open_terminal why --check -i 60
	see 'Watching for 60 s'
	terminal send-keys C-c
	see 'ended 130'
}

@test "a suspended GPU is not woken to read its idle time, nor blamed for it" {
	put_in sys/class/drm/card0 gt/gt0/rc6_residency_ms=5 device/power/runtime_status=active
	why --devices 'sleep 0.01'
	printed 'graphics (asleep 0% of the time)'
	put sys/class/drm/card0/device/power/runtime_status suspended
	why --devices 'sleep 0.01'
	printed 'No device was found'
}
