#!/usr/bin/env bats
# `pwrstat why` on made-up laptops: each fault, two at once and none, with and without privilege.
# shellcheck disable=SC2154,SC2016,SC2030,SC2031

load ../helpers
load ../terminal
load scene

setup() {
	build laptop
}

# The package gets 1 J in a quarter of a second or more, so it draws 4 W at most.
IDLE='times=$(($(cut -d" " -f5 <(grep ^cpu0 "$ROOT/proc/stat")) + 297))
	set_times 2 $((times / 99)) $times; sleep 0.25'

# ask [OPTION]...: the JSON is in $output.
ask() {
	why --json "$@" "$IDLE; spend 0 ${JOULES:-1}"
}

# In a user namespace of its own, even root may not read a file without permissions.
ask_without_privilege() {
	unshare -U true 2>/dev/null || skip 'needs a user namespace'
	chmod 0 "$ROOT/$(zone 0)/energy_uj"
	run --separate-stderr unshare -U "$PWRSTAT" why --sysroot "$ROOT" -q --json -- bash -ec "$IDLE"
	chmod 644 "$ROOT/$(zone 0)/energy_uj"
	output=$stderr
}

# found 'RULE:VERDICT...': exactly these have something to report.
found() {
	json_is '[.findings[] | select(.summary) | "\(.id):\(.verdict)"] | join(" ")' "\"$1\""
}

# both_find AS_ROOT WITHOUT_PRIVILEGE. The report that root got is in $output.
both_find() {
	ask_without_privilege
	found "$2"
	ask
	found "$1"
}

@test "a healthy laptop is accused of nothing, even with a bright screen or a sleeping GPU" {
	both_find '' ''
	json_is '.state | [.battery_w, .battery_left_s, .backlight_pct]' '[5,21600,40]'
	build backlight 100 && build second_gpu suspended
	both_find '' ''
	verdict_is gpu_awake ok
	build battery 0
	both_find '' ''
	json_is '.findings[] | select(.id == "backlight") | [.verdict, .cure]' '["unknown","unplug the charger"]'
}

@test "on battery the report opens with the draw and its parts, which add up" {
	build battery 14.2
	why "$IDLE; spend 0 1"
	[[ $output == 'On battery: the whole machine draws 14.2 W; about 2 h 7 min left at that rate
  processor '*' W, the rest '*' W (screen, drives, radios)'* ]] || complain 'expected another opening'
	ask
	json_is '.state | .pkg_w > 0 and (.pkg_w + .rest_w - 14.2 | fabs) < 0.002' true
	ask_without_privilege
	json_is '.state | [.pkg_w, .rest_w]' '[null,null]'
}

@test "a battery that lags behind the processor leaves no rest" {
	build battery 7
	JOULES=150 ask
	json_is .state.rest_w null
	verdict_is battery_drain unknown
}

@test "a bright screen is named where the rest is large, but not one that is off or a dummy" {
	build battery 14.2 && build backlight 100
	both_find backlight:suspect backlight:unknown
	build backlight 30 acpi_video0
	both_find battery_drain:suspect battery_drain:unknown
	rm -r "$ROOT/sys/class/backlight/acpi_video0"
	put sys/class/backlight/intel_backlight/bl_power 4
	ask
	verdict_is backlight ok
	put_in sys/class/backlight/intel_backlight bl_power=0 device/enabled=disabled
	ask
	verdict_is backlight ok
}

@test "a discrete GPU that is awake is named with those who hold it" {
	build battery 17 && build second_gpu active
	add_process 41 firefox /dev/dri/renderD129
	add_process 42 ollama /dev/nvidia0
	add_process 43 gnome-shell /dev/dri/renderD128
	add_process 44 systemd-logind /dev/dri/card1
	add_process 45 monitor /dev/nvidiactl
	both_find gpu_awake:suspect gpu_awake:unknown
	printed 'in use by firefox (pid 41), ollama (pid 42).'
	json_is .state.dgpu_w null
	build second_gpu active on
	ask
	printed "tee /$PCI/0000:01:00.0/power/control"
	put "$PCI/0000:01:00.0/drm/card1/card1-HDMI-A-1/enabled" enabled
	ask
	printed 'It drives the screen on HDMI-A-1.'
}

@test "a GPU that lights the built-in screen, or is the only one, is not told to sleep" {
	build battery 17 && build second_gpu active
	put "$PCI/0000:01:00.0/drm/card1/card1-eDP-2/enabled" enabled
	ask
	found battery_drain:suspect
	rm -r "$ROOT/$PCI"/{0000:01:00.0/drm,0000:00:02.0}
	ask
	found battery_drain:suspect
}

@test "a GPU whose watts are measured is a part of its own" {
	build battery 17 && build second_gpu active
	put_in "$HWMON/hwmon1" name=amdgpu power1_average=9000000 power1_cap=80000000
	ln -s "../../../bus/pci/devices/0000:01:00.0" "$ROOT/$HWMON/hwmon1/device"
	# The test stands in for the card's library, which has it open in a helper of pwrstat's.
	why --json "$IDLE; sleep 1; spend 0 4"'
		for pid in $$ $(pgrep -f -- "$ROOT"); do
			[[ $pid == "$$" || $(</proc/$pid/comm) == pwrstat-gpu* ]] || continue
			mkdir -p "$ROOT/proc/$pid/fd" && ln -s /dev/dri/renderD129 "$ROOT/proc/$pid/fd/9"
			cp /proc/$pid/comm "$ROOT/proc/$pid"
		done'
	(($(compgen -G "$ROOT/proc/[0-9]*" | wc -l) >= 2))
	[[ $output =~ 'in use by bash (pid '[0-9]+').' ]] || complain 'expected the command alone'
	json_is '.state | [(.dgpu_w | round), (.pkg_w + .dgpu_w + .rest_w | round)]' '[9,17]'
	verdict_is gpu_awake suspect
	printed 'and draws 9.0 W.'
}

@test "no file that could wake a sleeping GPU is opened" {
	build battery 17 && build second_gpu suspended
	put "$PCI/0000:01:00.0/config" asleep sys/class/backlight/intel_backlight/actual_brightness 1
	strace -V >/dev/null || skip 'needs strace'
	ASAN_OPTIONS=detect_leaks=0 strace -fe trace=openat -o "$LOG" "$PWRSTAT" why --sysroot "$ROOT" -i 1ms
	grep -q 0000:01:00.0/power/runtime_status "$LOG"
	run -1 grep -E '0000:01:00.0/config|actual_brightness' "$LOG"
}

@test "a device that may not sleep is named where the rest is large, beside the screen" {
	build pci 0000:00:14.3 0x028000 iwlwifi on
	both_find '' ''
	build battery 14.2
	both_find battery_drain:suspect battery_drain:unknown
	printed 'Likeliest: network card 0000:00:14.3 (iwlwifi)'
	build backlight 100
	both_find 'backlight:suspect battery_drain:suspect' 'backlight:unknown battery_drain:unknown'
}

@test "a worn battery is a cause, on the charger too, and an ageing one a note" {
	build battery 0 20 35 52
	both_find battery_worn:cause battery_worn:cause
	printed '35.0 Wh, 67% of what'
	ask --check
	exited 3
	build battery 5 20 39 52
	ask --check
	succeeded
	found battery_worn:cause
	put "$SUPPLIES/BAT0/energy_full_design" 0
	ask
	verdict_is battery_worn unknown
}

@test "an idle processor that is hot and draws a lot is not cleared" {
	build battery 0
	add_hwmon 0 coretemp coretemp.0 '1:Package id 0:73000'
	JOULES=150 both_find idle_power:suspect idle_power:unknown
	why "$IDLE; spend 0 150"
	never_printed 'No fault'
	why --json 'set_times 2 9000 1000; spend 0 150; sleep 0.1'
	verdict_is idle_power unknown
}

@test "failed suspends are told with their device, and a rare one is only a note" {
	build suspends 12 3 3500 600
	both_find suspend_failed:suspect suspend_failed:suspect
	printed 'The last device to refuse was network card 0000:00:14.3 (iwlwifi).'
	json_is '.suspends | [.watched, .succeeded, .failed, .woken_by]' \
		'[false,12,3,"the keyboard or touchpad (i8042, IRQ 1)"]'
	put sys/power/suspend_stats/last_failed_step freeze
	ask
	never_printed iwlwifi
	build suspends 100 1 3500 600
	why --check "$IDLE; spend 0 1"
	succeeded
	printed 'NOTE: 1 of 101 suspends failed'
}

@test "a suspend that fails while watched is a cause, and earlier failures are not held against one" {
	build suspends 12 3 3500 600
	why --json 'build suspends 12 4 3500 0'
	found suspend_failed:cause
	why --json 'build suspends 13 4 3560 60'
	found ''
	json_is '.suspends | [.watched, .succeeded, .failed, .failed_device]' '[true,1,0,null]'
}

@test "hardware that did not sleep is a suspect, unless nothing would have counted its sleep" {
	build suspends 12 0 3500 0
	both_find suspend_shallow:suspect suspend_shallow:suspect
	put sys/power/mem_sleep 's2idle [deep]'
	ask
	found ''
	build suspends 12 0 0 0
	put sys/power/suspend_stats/max_hw_sleep 0
	ask
	found ''
	printed 'no driver counts'
	rm "$ROOT"/sys/power/suspend_stats/*_hw_sleep
	ask
	verdict_is suspend_shallow unknown
}

@test "a laptop with four faults has each named within 80 columns" {
	build battery 14.2 20 35 52 && build backlight 100 && build suspends 12 3 3500 0
	both_find 'backlight:suspect battery_worn:cause suspend_failed:suspect suspend_shallow:suspect' \
		'backlight:unknown battery_worn:cause suspend_failed:suspect suspend_shallow:suspect'
	why "$IDLE; spend 0 1"
	(($(wc -L <<<"$output") <= 80 && $(grep -cE '^  (Fix|Try): ' <<<"$output") == 4))
}

@test "a server is told nothing of batteries and suspends, and passes no such test" {
	rm -r "$ROOT"/sys/{class/power_supply,power}
	why "$IDLE; spend 0 1"
	[[ ${output,,} != *@(battery|suspend|screen)* ]] || complain 'expected nothing of laptops'
	ask
	json_is '[.findings[-7:][].verdict] | unique' '["unknown"]'
}

@test "AMD's integrated graphics is not taken for the discrete GPU, whichever of them boots" {
	build battery 17 && build second_gpu suspended && build pci 0000:c4:00.0 0x038000 amdgpu
	rm -r "$ROOT/$PCI/0000:00:02.0"
	put_in "$PCI/0000:c4:00.0" power/runtime_status=active boot_vga=0
	put_in "$HWMON/hwmon1" name=amdgpu power1_input=3000000 in1_input=700
	ln -s "../../../bus/pci/devices/0000:c4:00.0" "$ROOT/$HWMON/hwmon1/device"
	ask
	verdict_is gpu_awake ok
	put_in "$PCI/0000:01:00.0" power/runtime_status=active boot_vga=1
	ask
	found gpu_awake:suspect
	printed 'discrete graphics 0000:01:00.0'
}

@test "a bright screen does not explain 30 W" {
	build battery 34 && build backlight 100
	ask
	found 'backlight:suspect battery_drain:suspect'
}

@test "a gauge that contradicts itself or the processor gives no wear and no time left" {
	build battery 0.001 30 5 52
	ask
	json_is '.state | [.battery_left_s, .battery_health_pct]' '[null,null]'
	verdict_is battery_worn unknown
	build battery 9 0.05
	why "$IDLE; spend 0 1"
	printed '9.0 W; under a minute left'
}

@test "a device that failed to wake is not said to have refused a suspend" {
	build suspends 12 3 3500 600
	put sys/power/suspend_stats/last_failed_step resume_noirq
	ask
	found suspend_failed:suspect
	never_printed iwlwifi
}

@test "a service that restarts is still seen to starve, and counts that are not there clear none" {
	put_in "$CGROUPS/web" cpu.max='50000 100000' cpu.stat=$'nr_periods 900\nnr_throttled 800'
	why --json "put $CGROUPS/web/cpu.stat $'nr_periods 500\nnr_throttled 500'"
	verdict_is cgroup_quota cause
	rm "$ROOT/$CGROUPS/web/cpu.stat"
	ask
	verdict_is cgroup_quota unknown
}
