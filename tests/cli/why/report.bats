#!/usr/bin/env bats
# What the report of `pwrstat why` shows, and where it goes.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031

load ../helpers
load ../terminal
load scene

@test "the time is shared out among the depths of sleep, and a sleep not yet counted is unknown" {
	# CPU 0 is busy for 20% and overstates its sleep, 1 to 3; CPU 1 has not woken.
	why "set_stat '0 60 0 0 240 0 0 0 0 0 0' '1 0 0 0 300 0 0 0 0 0 0'
		advance $CPUS/cpu0/cpuidle/state2/time 900000000"
	printed 'CPUs       awake 10%, POLL 0%, C1 0%, C6 40%, depth unknown 50%'
}

@test "on a battery its watts and the time left are given" {
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=18500000 energy_now=46250000
	why true
	printed 'the whole machine draws 18.5 W; about 2 h 30 min left at that rate'
	never_printed 'power unknown'
	why --json true
	json_is '.state | [.battery_w, .battery_left_s]' '[18.5,9000]'
	json_is .state.devices '[]'
}

@test "CPUs are listed in full, within the width" {
	make_machine 1 64 1
	add_idle_states "$(echo {0..63})" C6
	put_in "$CPUS" cpu{2..63..2}/cpuidle/state0/disable=1
	why true
	[[ $(tr -d ' \n' <<<"$output") == *"disabledonCPUs$(seq -s, 2 2 62)."* ]] || complain 'no list'
	(($(grep -v '^    ' <<<"$output" | wc -L) <= 80))
}

@test "a long report keeps the reasons for what was not tested" {
	set_latency 0
	put_in "$CPUS" cpu0/cpuidle/state1/latency=2 cpu1/cpuidle/state2/disable=1
	set_cpufreq '0 1' scaling_governor=performance cpuinfo_max_freq=3000000
	why "$QUIET"
	printed 'sudo modprobe msr'
	(($(wc -l <<<"$output") > 24))
}

@test "a cure names its CPUs, since an offline one would refuse it, and needs no other tool" {
	set_cpufreq '0 1 2' scaling_driver=intel_pstate scaling_governor=performance
	SUDO_USER=ann why --json "$QUIET"
	json_is '.findings[] | select(.id == "performance_bias").command' \
		"\"echo powersave | sudo tee /$CPUS/cpu{0..1}/cpufreq/scaling_governor\""
}

@test "devices are no suspects while nothing keeps the chip awake, and carry their model's name" {
	add_pci 0000:02:00.0 0x020000 r8169 power/control=on
	put run/udev/data/+pci:0000:02:00.0 $'I:1\nE:ID_MODEL_FROM_DATABASE=RTL8111 Ethernet\nV:1'
	why --devices true
	printed 'DEVICE: network card 0000:02:00.0 (r8169): RTL8111 Ethernet'
	never_printed SUSPECT
	never_printed 'chip awake'
}

@test "-f and -o choose the format and the file" {
	on_tree why -i 1ms -o "$BATS_TEST_TMPDIR/a.json" -o "$BATS_TEST_TMPDIR/a.txt"
	succeeded
	[[ $(jq -r '.findings[0].id' "$BATS_TEST_TMPDIR/a.json") == guest ]]
	grep -q '^Not tested' "$BATS_TEST_TMPDIR/a.txt"
	on_tree why -i 1ms -f json
	verdict_is guest ok
	on_tree why -o "$BATS_TEST_TMPDIR/no/such.json" -- touch "$ROOT/ran"
	exited 1
	[[ ! -e $ROOT/ran ]]
}

@test "--duration sets the time to watch" {
	on_tree why --duration 200ms --json
	succeeded
	json_is '.interval_s | . >= 0.2 and . < 3' true
}

@test "a cure is a block of its own in Markdown and on a page" {
	set_cpufreq '0 1' scaling_driver=intel_pstate scaling_governor=performance
	SUDO_USER=ann why -o "$BATS_TEST_TMPDIR/a.md" -o "$BATS_TEST_TMPDIR/a.html" "$QUIET"
	output=$(cat "$BATS_TEST_TMPDIR"/a.{md,html})
	printed '**SUSPECT: the machine is tuned for speed, not thrift (performance_bias)**'
	printed $'```sh\necho powersave | sudo tee'
	printed '<pre>echo powersave | sudo tee'
}
