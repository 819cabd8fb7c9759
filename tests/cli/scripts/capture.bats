#!/usr/bin/env bats
load ../helpers

setup() {
	CAPTURE=$BATS_TEST_DIRNAME/../../../scripts/capture
	ARCHIVE="$BATS_TEST_TMPDIR/my machine.tar.gz" COPY=$BATS_TEST_TMPDIR/copy
	make_machine 1 2 1
	set_times 2 10 90
	set_cpufreq '0 1' scaling_driver=intel_pstate scaling_governor=powersave scaling_cur_freq=1200000
	add_idle_states '0 1' POLL C6
	add_zone 0 package-0 && set_limit 0 150
	add_hwmon 1 coretemp coretemp.0 '1:Package id 0:63000' '2:Core 0:61000' '3:Core 1:45000'
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=9000000 serial_number=SECRET
	set_interrupts '0 1' '24: 5 7 PCI-MSI 0-edge enxSECRET-rx' 'NMI: 1 2 Non-maskable interrupts'
	put proc/cmdline 'root=UUID=SECRET idle=poll ip=::::SECRET'
}

capture() {
	"$CAPTURE" "$@" "$ARCHIVE"
	mkdir "$COPY" && tar -xf "$ARCHIVE" -C "$COPY"
}

describe() {
	"$PWRSTAT" --sysroot "$1" info --json
	"$PWRSTAT" --sysroot "$1" --list
	"$PWRSTAT" --sysroot "$1" --csv --by cpu -i 1ms -n 1 --show Cur_MHz,CoreTmp,BatWatt,IRQ | cut -d, -f4-
}

@test "an archive gives the same description, columns and levels as its machine" {
	capture --sysroot "$ROOT"
	run describe "$COPY"
	printed "0,0,0,1200.0,61.0,9.000,0"
	diff <(describe "$ROOT") <(describe "$COPY")
}

@test "an archive holds nothing that identifies the machine or its owner" {
	printf 'Serial\t\t: SECRET\nprocessor 0: identification = SECRET\n' >>"$ROOT/proc/cpuinfo"
	put_in "$SUPPLIES/hid-SECRET-battery" type=Battery scope=Device model_name=SECRET
	add_hwmon 2 nvme SECRET '1:SECRET:40000'
	put "$HWMON/hwmon3/name" power_meter "$HWMON/hwmon3/power1_serial_number" SECRET \
		proc/sys/kernel/hostname SECRET sys/bus/usb/devices/1-1/serial SECRET \
		sys/class/nvme/nvme0/serial SECRET sys/class/dmi/id/product_uuid SECRET
	capture --sysroot "$ROOT"
	run zgrep -ac -e SECRET -e "$BATS_TEST_TMPDIR" "$ARCHIVE"
	[[ $output == 0 && $(<"$COPY/proc/cmdline") == idle=poll ]]
	[[ $(tar -tvf "$ARCHIVE" | awk '{ print $2 }' | sort -u) == 0/0 ]]
}

@test "an archive of a laptop gets the same verdicts, without the names of devices or groups" {
	verdicts() { "$PWRSTAT" why --sysroot "$1" -qi 1ms --no-powercap --json | jq 'del(.interval_s)'; }
	rm -r "$ROOT"
	build laptop && build battery 14 20 35 52 && build backlight 90 && build second_gpu active
	build suspends 12 3 0 0
	capture --sysroot "$ROOT"
	run verdicts "$COPY"
	printed '"battery_health_pct": 67.308'
	printed '"backlight_pct": 90'
	printed i8042
	diff <(verdicts "$ROOT") - <<<"$output"
	diff -r {"$ROOT","$COPY"}/sys/bus/pci/devices/0000:01:00.0/drm

	rm -r "$COPY"
	put sys/power/suspend_stats/last_failed_dev hci0:SECRET sys/kernel/irq/1/actions wlxSECRET \
		proc/self/cgroup 0::/SECRET.slice sys/fs/cgroup/SECRET.slice/cpu.max 'max 100000'
	put_in sys/fs/cgroup/SECRET.slice/SECRET cpu.max='5000 100000' cpu.stat='nr_periods 7'
	capture --sysroot "$ROOT"
	run zgrep -ac SECRET "$ARCHIVE"
	[[ $output == 0 && $(cat "$COPY"/sys/fs/cgroup/*/cpu.{max,stat}) == $'5000 100000\nnr_periods 7' ]]
}

@test "an archive has a GPU's sensors, unless reading them would wake it" {
	for n in 2 3; do add_hwmon $n amdgpu "0000:0$n:00.0" && put "$HWMON/hwmon$n/power1_average" 9; done
	put "$HWMON/hwmon3/device/power/runtime_status" suspended
	capture --sysroot "$ROOT"
	[[ -f $COPY/$HWMON/hwmon2/power1_average && -f $COPY/$HWMON/hwmon3/name ]]
	[[ ! -e $COPY/$HWMON/hwmon3/power1_average ]]
}

@test "an archive of the running machine has its topology" {
	capture
	run "$PWRSTAT" info --json --sysroot "$COPY"
	[[ $(jq -r .topology.online <<<"$output") == "$(</sys/devices/system/cpu/online)" ]]
	diff <(jq .topology <<<"$output") <(jq .topology "$COPY/info.json")
}

@test "capture refuses bad arguments before it writes anything" {
	run -2 "$CAPTURE"
	run -1 "$CAPTURE" --sysroot "$BATS_TEST_TMPDIR" "$ARCHIVE"
	printed "there is no $BATS_TEST_TMPDIR/$CPUS"
	run -1 "$CAPTURE" "$BATS_TEST_TMPDIR/nowhere/x.tar.gz"
	printed "cannot make the file"
	[[ ! -e $ARCHIVE ]]
}
