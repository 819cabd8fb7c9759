#!/usr/bin/env bats
load ../helpers

setup() {
	make_machine 2 2 2
	set_cpufreq "$(echo {0..7})" scaling_driver=intel_pstate scaling_governor=powersave \
		base_frequency=2400000 cpuinfo_min_freq=1000000 cpuinfo_max_freq=3700000
}

# json_is FILTER EXPECTED [OPTION]...
json_is() {
	on_tree info --json "${@:3}"
	succeeded
	# From 1.7 on, jq keeps the spelling 15.0 of a number that it has not computed with.
	output=$(jq -c "(.. | numbers) *= 1 | $1" <<<"$output")
	[[ $output == "$2" ]] || complain "$1: expected $2"
}

fits_a_screen() {
	((${#lines[@]} <= 22)) || complain "expected at most 23 lines, one of them empty"
	! grep -q '^.\{81\}' <<<"$output" || complain "expected at most 80 columns"
}

@test "info gives the processor, clocks, drivers, states, limits and sources" {
	put_in "$CPUS/cpuidle" current_driver=intel_idle current_governor_ro=menu
	add_idle_states "$(echo {0..7})" POLL C1 C6
	add_zone 0 package-0 && set_limit 0 150 180
	add_zone 1 package-1 && set_limit 1 150 180
	on_tree info
	succeeded
	printed "Processor       Intel Xeon Gold 6148 (family 6, model 0x55)
Topology        2 packages, 4 cores, 8 CPUs
Clocks          base 2400 MHz, turbo up to 3700 MHz
cpufreq         intel_pstate, governor powersave
cpuidle         intel_idle, governor menu
Idle states     POLL, C1, C6
Power limits    package 150 W long term, 180 W short term
"
	printed "Measured        power, throttling from powercap"
	printed "temperature: no temperature driver is loaded
  Cure          run: sudo modprobe coretemp"
	fits_a_screen
	on_tree info -v
	printed "Power           PkgWatt from powercap"
}

@test "one CPU or package that is set up differently is named" {
	add_idle_states "$(echo {0..7})" POLL C6
	put "$CPUS/cpu3/cpuidle/state1/disable" 1 "$CPUS/cpu5/cpufreq/scaling_governor" performance
	add_zone 0 package-1 && set_limit 0 90
	add_zone 1 package-0 && set_limit 1 150
	on_tree info
	printed "POLL, C6 (disabled) on CPU 3"
	printed "governor powersave on CPUs 0-4,6-7"
	printed "governor performance on CPU 5"
	printed "90 W short term on package 1"
	json_is '[.idle.policies[] | [.cpus, .states[1].disabled]]' '[["0-2,4-7",false],["3",true]]'
}

@test "info stays short when every CPU differs, and -v then tells all" {
	for cpu in {0..7}; do
		set_cpufreq "$cpu" "scaling_governor=g$cpu" "cpuinfo_max_freq=3${cpu}00000"
		add_idle_states "$cpu" POLL "C$cpu"
	done
	on_tree info
	printed "governor g2 on CPU 2; 5 more with -v"
	on_tree info -v
	printed "governor g7 on CPU 7"
}

@test "what cannot be read is null, never 0" {
	set_cpufreq "$(echo {0..7})" base_frequency='<unknown>' cpuinfo_max_freq=0 scaling_max_freq=
	json_is '.frequency | [.turbo, .clocks[].base_mhz, .clocks[].max_mhz, .policies[].max_mhz]' \
		'[null,null,null,null]'
}

@test "with turbo off, the lowered maximum does not pass for turbo" {
	put "$CPUS/intel_pstate/no_turbo" 1
	set_cpufreq "$(echo {0..7})" cpuinfo_max_freq=2400000
	json_is '.frequency | [.turbo, .clocks[].turbo_mhz]' '[false,null]'
	on_tree info
	printed "turbo is turned off"
}

@test "acpi-cpufreq's extra MHz is neither the base nor the turbo frequency" {
	rm "$ROOT/$CPUS"/cpu*/cpufreq/base_frequency
	set_cpufreq "$(echo {0..7})" scaling_driver=acpi-cpufreq cpuinfo_max_freq=2401000 \
		scaling_available_frequencies='2401000 2400000 1200000'
	json_is '.frequency.clocks[] | [.base_mhz, .turbo_mhz]' '[2400,null]'
}

@test "a CPU's latency limit of 0 is none, and n/a is 0" {
	put "$CPUS/cpu0/power/pm_qos_resume_latency_us" n/a "$CPUS/cpu1/power/pm_qos_resume_latency_us" 0 \
		"$CPUS/cpu2/power/pm_qos_resume_latency_us" 20
	json_is '[.idle.policies[] | [.cpus, .latency_limit_us]]' '[["0",0],["1,3-7",null],["2",20]]'
}

@test "a limit of 0 or 4090 W is none, and a zone that reads as disabled keeps its limit" {
	add_zone 0 package-0 && set_limit 0 4090 0
	add_zone mmio:0 package-0 && set_limit mmio:0 15 && put "$(zone mmio:0)/enabled" 0
	json_is '[.power_limits.zones[] | [.interface, .limits[].limit_w]] | sort' \
		'[["MMIO",15,15],["powercap"]]'
}

@test "registers are put into words, and --no-msr and --no-powercap are honoured" {
	add_zone 0 package-0 && set_limit 0 99
	for cpu in 0 4; do
		set_msr $cpu 0xE2 '1 << 26 | 1 << 15 | 1' 0x1A2 '95 << 16' 0x606 0xA0E03 0x610 '1 << 15 | 1200' \
			0x800 0
	done
	on_tree info -v
	printed "packages go no deeper than pc2, locked by the firmware"
	printed "to C1 on, to C3 off"
	printed "TjMax 95 C"
	json_is '[.power_limits.zones[] | [.interface, .limits[].limit_w]]' '[["MSR",150],["MSR",150]]' \
		--no-powercap
	json_is .registers '{"packages":[],"cause":"reading MSRs is turned off","cure":null}' --no-msr
}

@test "HWP's levels count only while it is on" {
	local hwp='.registers.packages[0].hwp'
	set_intel 0x8E hwp
	# In this tree the registers overlap, so the lowest level and the least request are one byte.
	set_msr 0 0x770 1 0x771 0x0408152A 0x774 0x80002704 0x800 0
	json_is "$hwp | [.enabled, .highest, .guaranteed, .efficient, .lowest]" '[true,42,21,8,4]'
	json_is "$hwp | [.min, .max, .desired, .preference]" '[4,39,0,128]'
	set_msr 0 0x770 0x0408152A00
	json_is "$hwp | [.enabled, .highest, .min]" '[false,null,null]'
	set_intel 0x8E
	json_is "$hwp | [.enabled, .highest, .min]" '[null,null,null]'
}

@test "registers that cannot be read say why and what would help" {
	json_is '.registers | [.packages, .cure]' '[[],"run: sudo modprobe msr"]'
}

@test "uncore limits are counted once where TPMI repeats them by package" {
	put_in "$CPUS/intel_uncore_frequency/package_01_die_00" min_freq_khz=800000 max_freq_khz=2500000
	json_is '[.uncore[] | [.package, .domain, .max_mhz]]' '[[1,0,2500]]'
	put_in "$CPUS/intel_uncore_frequency/uncore00" package_id=1 domain_id=3 max_freq_khz=2200000
	json_is '[.uncore[] | [.package, .domain, .max_mhz]]' '[[1,3,2200]]'
}

@test "the kernel's command line gives only what bears on power" {
	put proc/cmdline 'root=UUID=1234 ip=10.0.0.7:::myhost intel_idle.max_cstate=1 quiet'
	json_is .kernel.parameters '["intel_idle.max_cstate=1"]'
}

@test "a tree's odd bytes reach neither the terminal nor the JSON" {
	set_cpufreq "$(echo {0..7})" scaling_governor=$'a\e[2J\xff"b'
	json_is '.frequency.policies[].governor' '"a [2J?\"b"'
}

@test "a run's JSON document carries the same description" {
	add_zone 0 package-0 && add_zone 1 package-1
	on_tree -f json -i 1ms -n 1
	succeeded
	local described
	described=$(jq -c .info <<<"$output")
	json_is '[.topology.cpus, .frequency.policies[].governor]' '[8,"powersave"]'
	json_is ". == $described" true
}

@test "info's Markdown and its page hold what the text says, as text" {
	set_cpufreq "$(echo {0..7})" 'scaling_governor=<b>*a*'
	on_tree info -f markdown
	succeeded
	printed '- Topology: 2 packages, 4 cores, 8 CPUs'
	printed '- cpufreq: intel_pstate, governor &lt;b&gt;\*a\*'
	on_tree info -f html
	printed '<li><span>cpufreq</span> <b>intel_pstate, governor &#60;b&#62;*a*</b></li>'
}

@test "a run's report gives the setup in info's words, also as Markdown" {
	add_zone 0 package-0 && set_limit 0 150 180
	add_zone 1 package-1 && set_limit 1 120 180
	on_tree -i 1ms -n 1 -f markdown
	succeeded
	printed '- cpufreq: intel_pstate, governor powersave'
	printed '- Power limits: package 120 W long term, 180 W short term on package 1'
	never_printed '<figure'
}

@test "the manual names every key of the JSON" {
	add_idle_states 0 POLL && add_zone 0 package-0 && set_limit 0 99
	set_msr 0 0x1AD 0x2525 0x800 0
	put "$CPUS/intel_uncore_frequency/uncore00/package_id" 0
	on_tree info --json
	for key in $(jq -r '[paths[] | strings] | unique[]' <<<"$output"); do
		grep -qE "(\\<|fB)$key\\>" "$BATS_TEST_DIRNAME/../../../man/pwrstat-info.8" ||
			complain "no $key"
	done
	[[ $key == zones ]]
}

@test "a limit on every CPU's time to wake is shown while it is held" {
	mkdir -p "$ROOT/dev"
	printf '\x0a\0\0\0' >"$ROOT/dev/cpu_dma_latency"
	on_tree info
	printed 'Latency limit   every CPU must wake within 10 us'
	json_is '.latency_limit | [.limit_us, .device]' '[10,"/dev/cpu_dma_latency"]'
	printf '\0\x94\x35\x77' >"$ROOT/dev/cpu_dma_latency"
	on_tree info -v
	printed 'Latency limit   none'
}

@test "a long list of CPUs is given in full, within the width" {
	make_machine 1 64 1
	set_cpufreq "$(echo {0..63..2})" scaling_driver=intel_pstate scaling_governor=performance
	on_tree info
	succeeded
	[[ $(tr -d ' \n' <<<"$output") == *"performanceonCPUs$(seq -s, 0 2 62)"* ]] || complain 'no list'
	(($(wc -L <<<"$output") <= 80))
}

@test "noise in the energy counts is a caveat" {
	json_is .energy_is_noisy false
	set_msr 0 0xBC 1
	on_tree info
	printed 'Caveat          the processor adds noise to its energy counts'
}

@test "-f and -o choose the format and the file" {
	on_tree info -o "$BATS_TEST_TMPDIR/a.json" -o "$BATS_TEST_TMPDIR/a.txt"
	succeeded
	[[ $(jq .topology.cpus "$BATS_TEST_TMPDIR/a.json") == 8 ]]
	grep -q '^Topology  *2 packages' "$BATS_TEST_TMPDIR/a.txt"
	on_tree info -f json
	[[ $(jq .topology.cpus <<<"$output") == 8 ]]
	on_tree info -f csv
	exited 2
}
