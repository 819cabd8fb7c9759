#!/usr/bin/env bats
# `pwrstat why` from the files to the report. The rules' thresholds are in tests/unit/why.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031

load ../helpers
load ../terminal
load scene

@test "a healthy machine gets a short all-clear that says what was not tested" {
	why --check "$QUIET; advance $CPUS/cpu0/cpuidle/state2/usage 5"
	succeeded
	printed 'Quiet for'
	printed 'load 1%'
	printed 'No fault found in what could be tested.'
	printed '- speed: no CPU was seen under load'
	printed 'wake-time limits: there is no /dev/cpu_dma_latency'
}

@test "JSON has each rule once, with a verdict, evidence and a cure" {
	on_tree why --json -i 1ms
	succeeded
	[[ $(sed -n 's/^ *"id": "\(.*\)",/\1/p' <<<"$output" | xargs) == "guest busy idle_poll \
no_idle_driver state_disabled latency_limit wakeups demotion firmware_limit package_blocked \
thermal_throttle power_cap frequency_cap prochot cgroup_quota smi performance_bias idle_power \
backlight gpu_awake battery_drain battery_worn suspend_failed suspend_shallow suspend_drain" ]]
	[[ $(grep -cE '"(verdict|evidence)": "|"cure": ' <<<"$output") == $((3 * 25)) ]]
	verdict_is busy unknown
	printed '"pkg_w": null'
}

@test "the manual explains each rule" {
	on_tree why --json -i 1ms
	succeeded
	mapfile -t ids < <(jq -r '.findings[].id' <<<"$output")
	((${#ids[@]} >= 25))
	for rule in "${ids[@]}"; do
		grep -qx ".B $rule" "$BATS_TEST_DIRNAME/../../../man/pwrstat-why.8" || complain "no $rule"
	done
}

@test "--check exits with 3 for a cause, unless it is ignored in any spelling" {
	put "$CPUS/cpu1/cpuidle/state2/disable" 1
	on_tree why -i 1ms
	succeeded
	on_tree why -i 1ms --check
	exited 3
	on_tree why -i 1ms --check --ignore 'smi, State-Disabled'
	succeeded
	printed 'Found, but ignored: state_disabled'
	on_tree why -i 1ms --check --cpu 0
	succeeded
}

@test "bad usage is refused before anything runs" {
	on_tree why --ignore latency_limt -- touch "$ROOT/ran"
	exited 2
	said "the nearest is 'latency_limit'"
	on_tree why --pid 77 -- touch "$ROOT/ran"
	exited 2
	said '--pid 77: there is no such process'
	[[ ! -e $ROOT/ran ]]
}

@test "a command keeps its output and its status" {
	put "$CPUS/cpu1/cpuidle/state2/disable" 1
	on_tree why --check -- sh -c 'echo mine; exit 7'
	exited 7
	[[ $output == mine ]]
	said 'state_disabled'
	run -127 "$PWRSTAT" --sysroot "$ROOT" why -- no-such-program
}

@test "with -i the watch ends first, and the command is waited for" {
	on_tree why -i 1ms --json -- sh -c 'sleep 0.1; exit 5'
	exited 5
	said '"findings"'
}

@test "Ctrl-C ends the watch with a report" {
	open_terminal why -i 60
	see 'Watching for 60 s'
	terminal send-keys C-c
	see 'ended 0'
	printed 'No fault found'
	never_printed 'Watching'
}

@test "the latency device is read as binary, and its holders are found without pwrstat itself" {
	set_latency 2000000000
	add_process 41 jackd /dev/cpu_dma_latency
	add_process 42 other /dev/cpu_dma_latency2
	add_process 43 pwrstat /dev/cpu_dma_latency
	rm -r "$ROOT/proc/self"
	ln -s 43 "$ROOT/proc/self"
	why --json true
	verdict_is latency_limit ok
	set_latency 100
	why --json true
	verdict_is latency_limit cause
	printed 'held by jackd (pid 41).'
	printed 'kill 41"'
}

@test "in a CPU's own limit 0 is none, and n/a is 0" {
	set_latency 2000000000
	put "$CPUS/cpu1/power/pm_qos_resume_latency_us" 0
	why --json true
	verdict_is latency_limit ok
	put "$CPUS/cpu1/power/pm_qos_resume_latency_us" n/a
	why --json true
	printed 'CPU 1 must wake within 0 us'
}

@test "the interrupt that rose most on the woken CPU is named, not the one with the most" {
	set_interrupts '0 1' '9: 0 900000 IO-APIC   9-fasteoi   acpi' \
		'131: 0 0 IR-PCI-MSI 0-edge      xhci_hcd' 'LOC: 0 0   Local timer interrupts' 'ERR: 0'
	why --json "$QUIET; advance $CPUS/cpu1/cpuidle/state1/usage 90000 $CPUS/cpu1/cpuidle/state1/time 9000000
		set_interrupts '0 1' '9: 0 900005 IO-APIC   9-fasteoi   acpi' \
		'131: 0 80000 IR-PCI-MSI 0-edge      xhci_hcd' 'LOC: 990000 10   Local timer interrupts' 'ERR: 9'"
	verdict_is wakeups cause
	printed 'Top interrupt: xhci_hcd (IRQ 131)'
}

@test "a quota on an ancestor counts, and only throttling within the interval" {
	put proc/self/cgroup 0::/a/b "$CGROUPS/a/b/cpu.max" 'max 100000' "$CGROUPS/a/cpu.max" '50000 100000' \
		"$CGROUPS/a/cpu.stat" $'nr_periods 900\nnr_throttled 800'
	why --json true
	verdict_is cgroup_quota suspect
	why --json "put $CGROUPS/a/cpu.stat $'nr_periods 1900\nnr_throttled 1300'"
	verdict_is cgroup_quota cause
	printed 'Control group /a may use 0.5 of 2 CPUs. It ran out in 500 of 1000 periods.'
}

@test "--pid follows another process into version 1" {
	local group=$CGROUPS/cpu,cpuacct/job
	put proc/7/cgroup $'5:cpuset:/other\n4:cpu,cpuacct:/job\n0::/' proc/7/status $'Cpus_allowed_list:\t1'
	put_in "$group" cpu.cfs_quota_us=100000 cpu.cfs_period_us=100000 cpu.stat=$'nr_periods 0\nnr_throttled 0'
	why --json --pid 7 true
	verdict_is cgroup_quota ok
	why --pid 7 "put $group/cpu.stat $'nr_periods 900\nnr_throttled 900'"
	printed 'a CPU quota stalls process 7'
	printed "/$group/cpu.cfs_quota_us"
}

# add_quota GROUP: half a CPU. ran_out GROUP COUNT: in so many of 1000 periods.
add_quota() {
	put_in "$CGROUPS/$1" cpu.max='50000 100000' cpu.stat=$'nr_periods 0\nnr_throttled 0'
}

ran_out() {
	put "$CGROUPS/$1/cpu.stat" "nr_periods 1000"$'\n'"nr_throttled $2"
}
export -f ran_out

@test "any group that its quota starves is found, and a quota that is merely set is no fault" {
	for group in system.slice/{web,db,cron}.service system.slice/web.service2; do add_quota "$group"; done
	why --json 'ran_out system.slice/cron.service 49'
	verdict_is cgroup_quota ok
	why --json 'ran_out system.slice/db.service 499'
	verdict_is cgroup_quota suspect
	add_quota system.slice/db.service
	why --check 'ran_out system.slice/db.service 500; ran_out system.slice/web.service 1000'
	exited 3
	printed 'CAUSE: a CPU quota stalls /system.slice/web.service (cgroup_quota)'
	[[ $(tr -s '\n ' ' ' <<<"$output") == *'1000 of 1000 periods. In all, 2 groups ran out.'* ]]
	printed "tee /$CGROUPS/system.slice/web.service/cpu.max"
	put proc/7/cgroup 0::/system.slice/web.service2/inner
	mkdir "$ROOT/$CGROUPS/system.slice/web.service2/inner"
	add_quota system.slice/web.service
	why --json --pid 7 'ran_out system.slice/web.service 1000'
	verdict_is cgroup_quota suspect
	printed 'web.service2 may use'
}

@test "all groups are looked at in version 1 too, and a link leads nowhere" {
	local group=$CGROUPS/cpu,cpuacct/docker/abc
	put proc/self/cgroup $'4:cpu,cpuacct:/\n0::/'
	put_in "$group" cpu.cfs_quota_us=10000 cpu.cfs_period_us=100000 cpu.stat=$'nr_periods 0\nnr_throttled 0'
	ln -s .. "$ROOT/$group/up"
	why "put $group/cpu.stat $'nr_periods 900\nnr_throttled 900'"
	printed 'a CPU quota stalls /docker/abc ('
	never_printed 'In all'
}

@test "one woken CPU of many is a suspect, and a quarter of them a cause" {
	make_machine 1 8 1
	add_idle_states "$(echo {0..7})" POLL C1 C6
	put_in "$CPUS" cpu{0..7}/cpuidle/state2/residency=600
	set_times 8 0 0
	wake() { advance "$CPUS/cpu$1/cpuidle/state1/usage" 900000 "$CPUS/cpu$1/cpuidle/state1/time" 90000000; }
	export -f wake
	why --json --check 'set_times 8 3 297; wake 5'
	verdict_is wakeups suspect
	succeeded
	why --json --check 'set_times 8 6 594; wake 5; wake 6'
	verdict_is wakeups cause
	exited 3
}

@test "--check -q gives one line, whose first word goes with the status" {
	on_tree why -i 1ms --check -q
	succeeded
	[[ $output == 'OK: no fault found in what could be tested' && -z $stderr ]]
	set_cpufreq '0 1' cpuinfo_max_freq=3000000 scaling_max_freq=900000
	on_tree why -i 1ms --check -q
	succeeded
	[[ $output == 'OK: no proven cause; SUSPECT: '*'(frequency_cap)' && ${#lines[@]} == 1 ]]
	put "$CPUS/cpu1/cpuidle/state2/disable" 1
	open_terminal why -i 1ms --check -q
	eventually screen_has 'ended 3'
	screen_has '^CAUSE: the deepest sleep state is switched off \(state_disabled\); also frequency_cap$'
	on_tree why -i 1ms --check -q --json
	verdict_is state_disabled cause
	on_tree why -i 1ms --check -q -o "$BATS_TEST_TMPDIR/whole.txt"
	grep -q 'Fix: ' "$BATS_TEST_TMPDIR/whole.txt"
}

@test "a group that cannot be seen is unknown" {
	for group in 0::/gone 0::/../sibling junk; do
		put proc/self/cgroup "$group"
		why --json true
		verdict_is cgroup_quota unknown
	done
}

@test "a count of throttling is history until it rises" {
	put_in "$CPUS" cpu{0,1}/thermal_throttle/{core,package}_throttle_count=500
	why --json true
	verdict_is thermal_throttle ok
	why --json "advance $CPUS/cpu1/thermal_throttle/core_throttle_count 3"
	printed 'CPU 1 overheated 3 times'
}

@test "only a cooling device that slows the processor is a cause" {
	put_in sys/class/thermal cooling_device0/{type=Fan,cur_state=1} \
		cooling_device1/{type=Processor,cur_state=0} cooling_device2/{type='TCC Offset',cur_state=15}
	add_hwmon 0 coretemp coretemp.0 '1:Package id 0:82000'
	put "$HWMON/hwmon0/temp1_crit" 100000
	why --json true
	verdict_is thermal_throttle suspect
	printed 'its limit is 85 C'
	why --json 'put sys/class/thermal/cooling_device1/cur_state 2'
	verdict_is thermal_throttle cause
}

@test "a log bit counts only if it came on during the interval" {
	set_intel 0x8E
	set_msr 0 0x19C 0x80A 0x64F 0xFFFF0000
	set_msr 1 0x19C 0x80A 0x64F 0xFFFF0000
	why --json true
	json_is '[.findings[] | select(.id | test("thermal|power_cap|prochot")).summary]' '[null,null,null]'
	verdict_is prochot ok
	verdict_is thermal_throttle ok
	while read -r register bit rule verdict; do
		set_msr 0 0x19C 0 0x64F 0
		set_msr 1 0x19C 0 0x64F 0
		why --json "set_msr 0 $register $bit; set_msr 1 $register $bit" </dev/null
		verdict_is "$rule" "$verdict"
	done <<-EOF
		0x19C 0x2 thermal_throttle cause
		0x19C 0x8 prochot cause
		0x19C 0x800 power_cap suspect
		0x64F 0x10000 prochot cause
	EOF
}

@test "0x64F is not taken for limit reasons on servers or on Haswell" {
	set_msr 0 0x64F 3 0x690 3
	set_msr 1 0x64F 3 0x690 3
	for model in 0x55 0x3C; do
		set_intel $model
		why --json true
		verdict_is prochot ok
		verdict_is thermal_throttle ok
	done
}

@test "each zone is held against its own package's watts" {
	make_machine 2 1 1
	set_cpufreq '0 1' base_frequency=2000000 scaling_cur_freq=800000
	add_zone 0 package-1
	add_zone 1 package-0
	set_limit 0 1
	set_limit 1 4000
	put "$(zone 0)/constraint_0_max_power_uw" 150000000
	why --json "$LOADED; spend 0 100 1 1"
	verdict_is power_cap cause
	printed 'holds package 1 back'
	printed 'intel-rapl:0/constraint_0_power_limit_uw'
}

@test "--devices lists those whose power saving is off, likeliest first, on AMD too" {
	set_amd
	add_pci 0000:00:00.0 0x060000 '' power/control=on
	add_pci 0000:00:14.0 0x0c0330 xhci_hcd power/control=on
	add_pci 0000:01:00.0 0x030000 '' power/control=auto link/l1_aspm=1
	add_pci 0000:02:00.0 0x020000 r8169 power/control=on link/l1_aspm=0
	put sys/module/pcie_aspm/parameters/policy 'default [performance] powersave'
	put_in sys/bus/usb/devices 1-1/{power/control=on,product=Webcam} 1-2/power/control=auto
	put_in sys/class/scsi_host host0/link_power_management_policy=max_performance \
		host1/link_power_management_policy=med_power_with_dipm
	put_in sys/class/nvme nvme0/power/pm_qos_latency_tolerance_us=0 nvme1/power/pm_qos_latency_tolerance_us=100000
	put sys/kernel/debug/pmc_core/ltr_show \
		$'0\tSOUTHPORT_A  \tLTR: RAW: 0x1\tNon-Snoop(ns): 0  \tSnoop(ns): 61440\n1\tSATA\tLTR: RAW: 0x0\tNon-Snoop(ns): 0\tSnoop(ns): 3145728'
	on_tree why -i 1ms --devices
	[[ $(sed -n 's/^DEVICE: //p' <<<"$output") == 'every PCIe link
network card 0000:02:00.0 (r8169)
graphics 0000:01:00.0 (no driver)
drive nvme0
SATA port host0
network card 0000:02:00.0 (r8169)
USB device 1-1 (Webcam)
USB controller 0000:00:14.0 (xhci_hcd)
chipset block SOUTHPORT_A' ]] || complain 'expected other devices'
	printed "tee /$PCI/0000:02:00.0/link/l1_aspm"
	on_tree why -i 1ms --devices --json
	printed '"file": "/sys/class/scsi_host/host0/link_power_management_policy"'
}

@test "a missing l1_aspm file does not mean that L1 is off: the device is asked" {
	add_pci 0000:03:00.0 0x010802 nvme
	add_express 0000:03:00.0 '\002'
	on_tree why -i 1ms --devices
	printed 'No device was found'
	add_express 0000:03:00.0 '\001'
	on_tree why -i 1ms --devices
	printed 'disk controller 0000:03:00.0 (nvme)'
	truncate -s 64 "$ROOT/$PCI/0000:03:00.0/config"
	on_tree why -i 1ms --devices
	never_printed 'disk controller'
	printed 'only root may ask'
}

@test "on a terminal the table points to why once, for throttling" {
	put_in "$CPUS" cpu{0,1}/thermal_throttle/package_throttle_count=0
	local step="sleep 0.4; advance $CPUS/cpu0/thermal_throttle/package_throttle_count 1 \
		$CPUS/cpu1/thermal_throttle/package_throttle_count 1"
	open_terminal -- bash -c "$step"
	see 'ended 0'
	printed "throttled; 'pwrstat why' says what would help"
	on_tree -- bash -c "$step"
	succeeded
	never_said 'pwrstat why'
}

@test "the Throttle column gives the reason in force, and is off by default" {
	set_intel 0x8E
	set_msr 0 0x606 0xA0E03 0x64F 0
	set_msr 1 0x606 0xA0E03 0x64F 0
	both() { set_msr 0 "$@" && set_msr 1 "$@"; }
	export -f both
	measure -- true
	lacks_column throttle
	measure --show Throttle -- 'both 0x1B1 0xA 0x64F 0xFFFF0000' 'both 0x1B1 5 0x64F 1' 'both 0x1B1 4' \
		'both 0x1B1 0' 'both 0x64F 0x400' 'both 0x64F 0x802' 'both 0x64F 0 0x613 100' true
	cells_are throttle 'none thermal prochot prochot power thermal+power power none'
}
