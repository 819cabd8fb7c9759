#!/usr/bin/env bats
# Columns for hardware that the lab lacks, and the other columns that are off until enabled.

load ../helpers

CARD=sys/class/drm/card1
UNCORE=$CPUS/intel_uncore_frequency

setup() {
	make_machine 2 2 1
}

# share_is KEY SECONDS: that much of the measured interval.
share_is() {
	cells_are "$1" "$(awk "BEGIN { s = 100 * $2 / $(cells interval_s); print s \"~\" s / 10 }")"
}

@test "i915: each GT has its own idle time and clocks, whichever card it is" {
	put sys/class/drm/card0/dev 226:0 sys/class/drm/card0-DP-1/gt_cur_freq_mhz 1
	put_in $CARD/gt/gt0 rc6_residency_ms=4294967286 rps_cur_freq_mhz=350 rps_act_freq_mhz=0
	put_in $CARD/gt/gt1 rc6_residency_ms=7 rps_cur_freq_mhz=100 rps_act_freq_mhz=450
	put $CARD/gt_cur_freq_mhz 999
	measure --show graphics -- \
		"put $CARD/gt/gt0/rc6_residency_ms 40; advance $CARD/gt/gt1/rc6_residency_ms 90; sleep 0.2"
	share_is gpu_idle_pct 0.05
	share_is media_idle_pct 0.09
	cells_are gpu_mhz 350
	cells_are gpu_actual_mhz 0
	cells_are media_mhz 100
	cells_are media_actual_mhz 450
}

@test "old i915 has no media engine" {
	put_in $CARD power/rc6_residency_ms=0 gt_cur_freq_mhz=300 gt_act_freq_mhz=250
	measure --show graphics -- true
	header_is time,elapsed_s,interval_s,gpu_idle_pct,gpu_mhz,gpu_actual_mhz,exit_status,instructions,cpu_s
	cells_are gpu_actual_mhz 250
}

@test "xe: a GT's name says which engine it is" {
	put_in $CARD/device/tile0/gt0 gtidle/{name=gt0-rc,idle_residency_ms=0} freq0/{cur,act}_freq=800
	put_in $CARD/device/tile0/gt1 gtidle/{name=gt1-mc,idle_residency_ms=0} freq0/{cur,act}_freq=400
	measure --show graphics -- true
	cells_are gpu_mhz 800
	cells_are media_actual_mhz 400
	put $CARD/device/tile0/gt0/gtidle/name gt0-mc
	measure --show graphics -- true
	cells_are gpu_mhz 400
	cells_are media_actual_mhz 800
}

@test "a package's uncore clock is the mean of its dies'" {
	place_cpus '0 0 0 0 0' '1 0 1 1 1' '2 1 0 2 2' '3 1 1 3 3'
	put_in "$UNCORE" package_00_die_00/current_freq_khz=1000000 \
		package_00_die_01/current_freq_khz=2000000 package_01_die_0{0,1}/current_freq_khz=2400000
	measure --by package --show UncMHz -- true
	cells_are uncore_mhz '1500 2400'
}

@test "TPMI: each uncore domain is a column, matched to its package by id" {
	put_in "$UNCORE/uncore00" package_id=1 domain_id=0 fabric_cluster_id=0 current_freq_khz=2200000
	put_in "$UNCORE/uncore01" package_id=1 domain_id=3 fabric_cluster_id=1 current_freq_khz=800000
	put_in "$UNCORE/uncore02" package_id=0 domain_id=0 fabric_cluster_id=0 current_freq_khz=1400000
	measure --by package --show uncore -- true
	cells_are uncore_0_0_mhz '1400 2200'
	cells_are uncore_3_1_mhz '- 800'
	on_tree --show UncMHz
	said "ask for the category 'uncore'"
	on_tree --turbostat -q --show UncMHz -i 0.001 -n 1
	[[ $output == $'UMHz0.0\tUMHz3.1\n1800\t800\n1400\t-\n2200\t800' ]]
}

@test "low-power idle comes from LPIT, or else from the PMC's file" {
	local lpi=$CPUS/cpuidle/low_power_idle pmc=sys/kernel/debug/pmc_core/slp_s0_residency_usec
	put "${lpi}_cpu_residency_us" 5 $pmc 9
	measure --show CPU%LPI,SYS%LPI -- "advance ${lpi}_cpu_residency_us 80000 $pmc 30000; sleep 0.2"
	share_is cpu_lpi_pct 0.08
	share_is system_lpi_pct 0.03
	put "${lpi}_system_residency_us" 9
	measure --show SYS%LPI -- "put ${lpi}_system_residency_us 3; advance $pmc 10"
	cells_are system_lpi_pct -
}

# The four registers overlap in a tree, so each is tried alone.
@test "Totl%C0 may pass 100, and each of its set has its own register" {
	make_machine 1 1 1
	set_intel 0x8E
	for trial in total_c0_pct:0x658:250 any_core_c0_pct:0x659:80 gpu_c0_pct:0x65A:30 \
		core_and_gpu_c0_pct:0x65B:20; do
		IFS=: read -r key address share <<<"$trial"
		set_msr 0 0x10 1 "$address" 0
		measure --show "$key" -- "set_msr 0 0x10 10000001 $address ${share}00000; sleep 0.1"
		cells_are "$key" "$share~$((share / 10))"
	done
}

@test "throttling events are summed, and too deep is not too shallow" {
	local state=$CPUS/cpu1/cpuidle/state1 thermal=thermal_throttle/core_throttle_count
	add_idle_states '0 1 2 3' POLL C1E
	put_in "$CPUS" cpu{0..3}/$thermal=10
	measure --show CoreThr,cpuidle -- "advance $CPUS/cpu0/$thermal 2 $CPUS/cpu3/$thermal 3 \
		$state/usage 9 $state/above 4 $state/below 1"
	cells_are core_throttle_count 5
	cells_are idle_c1e_count 9
	cells_are idle_c1e_above_count 4
	cells_are idle_c1e_below_count 1
}

@test "ids are the kernel's, and a hybrid's cores have types" {
	place_cpus '0 0 0 0 0' '1 0 1 1 0' '2 1 0 2 1' '3 1 1 3 1'
	put_in "$CPUS" cpu{0,1}/cache/index3/id=0 cpu{2,3}/cache/index3/id=8 cpu0/node0/x= \
		cpu{1,2}/node12/x= cpu3/node3/x= cpu{0,1}/topology/cluster_id=4 \
		cpu{2,3}/topology/cluster_id=64
	put_in "$PMUS" cpu_core/cpus=0 cpu_atom/cpus=1-2 cpu_lowpower/cpus=3
	printf 'processor : %d\napicid : %d\n\n' 0 0 1 2 2 256 3 258 >>"$ROOT/proc/cpuinfo"
	measure --by cpu --show topology,APIC,X2APIC -- true
	cells_are die '0 0 1 1'
	cells_are l3 '0 0 8 8'
	cells_are node '0 12 12 3'
	cells_are module '4 4 64 64'
	cells_are core_type 'P E E LP-E'
	cells_are apic '0 2 0 2'
	cells_are x2apic '0 2 256 258'
}

@test "the time of day is the interval's end" {
	measure --show Time_Of_Day_Seconds,usec -- true
	cells_are epoch_s "$(date -d "$(cells time)" +%s.%N)~0.5"
	cells_are read_us 500000~500000
}

@test "none of these is shown until it is enabled" {
	put_in $CARD gt_cur_freq_mhz=300
	put_in "$UNCORE" package_00_die_00/current_freq_khz=1000000
	measure -- true
	header_is time,elapsed_s,interval_s,exit_status,instructions,cpu_s
	measure --enable GFXMHz,UncMHz -- true
	header_is time,elapsed_s,interval_s,gpu_mhz,uncore_mhz,exit_status,instructions,cpu_s
}

@test "every column in real turbostat outputs is known to --show" {
	local samples=$BATS_TEST_DIRNAME/../../../../shared/data/turbostat names
	[[ -d $samples ]] || skip 'there are no samples in ../shared/data/turbostat'
	names=$(grep -h Busy% "$samples"/* | tr -s '\t ' '\n' | sort -u | paste -sd,)
	[[ $names == *UMHz3.0* ]]
	on_tree --show "$names" -i 1ms -n 1
	succeeded
	on_tree --turbostat --show "$names" -i 0.001 -n 1
	succeeded
}
