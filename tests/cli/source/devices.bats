# GPUs, meters and the sensors of Arm and POWER machines. Power that stands still in a file gives
# exact watts, however long the interval turns out.

load ../helpers
load devices

amd_laptop() {
	make_machine 1 1 1
	set_amd ''
	add_zone 0 package-0
	add_card 0 amdgpu 0000:c4:00.0 active power1_input=15000000 in1_input=800
	add_card 1 amdgpu 0000:03:00.0 "$1" power1_average=120000000 power1_cap=150000000 \
		freq1_input=2400000000 temp1_input=66000
	put "$PCI/0000:03:00.0/gpu_busy_percent" 97
}

@test "an APU has a row, but only the discrete card is added to the package" {
	amd_laptop active
	look --by device
	cells_are device_bus '0000:03:00.0 0000:c4:00.0'
	cells_are device_w '120~0.1 15~0.1'
	cells_are device_limit_pct '80~0.1 -'
	cells_are device_busy_pct '97 -'
	cells_are device_mhz '2400 -'
	cells_are device_temp_c '66 -'
	measure -- 'spend 0 4'
	cells_are dgpu_w 120~0.1
	cells_are total_j "$(awk "BEGIN { print 4 + $(cells dgpu_j) }")~0.001"
}

@test "no file of a suspended card is opened, and the sums stand" {
	amd_laptop suspended
	ASAN_OPTIONS=detect_leaks=0 strace -fo "$ROOT/trace" -e trace=openat \
		"$PWRSTAT" --sysroot "$ROOT" --csv --by device -n 2 -i 0.1 >"$LOG"
	output=$(<"$LOG")
	cells_are device_throttle device=gpu0 'asleep asleep'
	run grep -oP '(hwmon1|0000:03:00.0)/\K[^"]+' "$ROOT/trace"
	[[ $(sort -u <<<"$output" | xargs) == 'name power/runtime_status' ]]
	measure -- 'spend 0 4'
	cells_are dgpu_j 0
	cells_are total_j 4
}

@test "why gives each device's watts and what throttles a GPU, and leaves a sleeping card alone" {
	amd_laptop suspended
	add_card 2 xe 0000:08:00.0 active energy1_input=5
	put_in "$PCI/0000:08:00.0/tile0/gt0/freq0/throttle" reason_{pl1,thermal}=1 reason_{pl2,prochot}=0
	add_meter 3 300
	ASAN_OPTIONS=detect_leaks=0 strace -fo "$ROOT/trace" -e trace=openat \
		"$PWRSTAT" why --sysroot "$ROOT" -i 0.2 -o "$ROOT/why.txt" -o "$ROOT/why.json"
	run grep -oP '(hwmon1|0000:03:00.0)/\K[^"]+' "$ROOT/trace"
	[[ $(sort -u <<<"$output" | xargs) == 'name power/runtime_status' ]]
	grep -x 'gpu0 (.*): asleep' "$ROOT/why.txt"
	grep -x 'gpu1 (.*): .*; throttled by heat and its power limit' "$ROOT/why.txt"
	grep -x 'gpu2 (.*): 15.0 W' "$ROOT/why.txt"
	grep -x 'meter0 (.*): 300.0 W' "$ROOT/why.txt"
	grep -x 'No fault found.*, but a GPU is throttled.' "$ROOT/why.txt"
	jq_holds '.state.devices | map(.device_throttle) == ["asleep", "thermal+power", null, null] and
		(.[3] | .device == "meter0" and (.device_w | round) == 300)' "$ROOT/why.json"
}

@test "a run without device columns opens no device's file and starts no process" {
	amd_laptop active
	add_meter 2 300
	ASAN_OPTIONS=detect_leaks=0 strace -fo "$ROOT/trace" -e trace=openat,clone,clone3,fork \
		"$PWRSTAT" --sysroot "$ROOT" --csv --show pkg_w -n 1 -i 0.01
	grep -q energy_uj "$ROOT/trace"
	grep -v CLONE_THREAD "$ROOT/trace" >"$ROOT/calls"
	run ! grep -E 'clone3?\(|fork|power1_(average|input)|runtime_status|nvidia-ml' "$ROOT/calls"
}

# If the test is held up for a second, its cards' counters have truly stalled, so it measures again.
measure_cards() {
	for _ in {1..20}; do
		measure "$@"
		# shellcheck disable=SC2154 # bats sets it
		[[ $stderr == *'stands still'* ]] || break
	done
}

@test "each of two Intel cards counts once, by its own counter" {
	make_machine 1 1 1
	add_zone 0 package-0
	add_card 0 i915 0000:03:00.0 active energy1_input=5 power1_max=190000000
	add_card 1 i915_gt0 0000:03:00.0 active energy1_input=5
	add_card 2 xe 0000:08:00.0 active energy1_input=5 energy2_input=5
	put "$PCI/0000:03:00.0/drm/card1/gt/gt0/rps_act_freq_mhz" 2100
	put_in "$PCI/0000:08:00.0/tile0/gt0/freq0" act_freq=2850
	put_in "$PCI/0000:08:00.0/tile0/gt0/freq0/throttle" reason_pl1=1 reason_{pl2,thermal,prochot}=0
	# Renaming keeps the helpers from reading a file that is half written.
	step="for file in 0/energy1=3 1/energy1=2 2/energy1=5 2/energy2=4; do
		f=$ROOT/$HWMON/hwmon\${file%=*}_input; echo \$((\$(<\$f) + \${file#*=}000000)) >\$f.new; mv \$f.new \$f
	done; spend 0 7"
	measure_cards --by device -- "$step"
	cells_are device_j '3 5'
	cells_are device_mhz '2100 2850'
	cells_are device_throttle '- power'
	measure_cards -- "$step"
	cells_are dgpu_j 8
	cells_are total_j "$(awk "BEGIN { print 7 + $(cells dgpu_j) }")~0.001"
}

@test "Grace's sockets are packages, and its modules the total but no meter" {
	make_machine 2 1 1
	set_arm
	n=0
	for meter in Module=500,0 Grace=100,0 CPU=50,0 SysIO=5,0 Grace=110,1 Module=600,1 CPU=60,1; do
		IFS='=,' read -r rail watts socket <<<"$meter"
		add_meter $((n++)) "$watts" "$rail Power Socket $socket"
	done
	add_card 9 amdgpu 0009:01:00.0 active power1_average=300000000 power1_cap=1
	look --by package
	cells_are pkg_w '100~0.1 110~0.1'
	cells_are cores_w '50~0.1 60~0.1'
	cells_are total_w '1100~1 -'
	lacks_column meter_w
}

@test "an Altra package is its CPU and IO rails, and the total is that" {
	make_machine 1 1 1
	set_arm
	put_in "$HWMON/hwmon0" name=apm_xgene 'power1_label=CPU power' power1_input=90000000 \
		'power2_label=IO power' power2_input=30000000 'temp1_label=SoC Temperature' temp1_input=51000
	look -e total_w
	cells_are pkg_w 120~0.5
	cells_are cores_w 90~0.1
	cells_are total_w 120~0.5
	cells_are pkg_temp_c 51
	said_once 'integrated from readings of power'
}

@test "a Jetson's total is its input, or the rails that do not overlap" {
	make_machine 1 1 1
	set_arm
	add_rails 0 VDD_IN=9 VDD_CPU_GPU_CV=4 VDD_SOC=2
	look --by device
	cells_are device_name 'VDD_IN VDD_CPU_GPU_CV VDD_SOC'
	look
	cells_are total_w 9~0.01
	lacks_column pkg_w
	add_rails 0 VDD_GPU_SOC=20 VDD_CPU_CV=8 VIN_SYS_5V0=6
	add_rails 1 VDDQ_VDD2_1V8AO=3
	look
	cells_are total_w 34~0.05
}

@test "POWER's chips are packages, and its energy counter is preferred to its power" {
	place_cpus '0 0 0 0' '1 8 0 1'
	set_online 0-1
	put_in "$HWMON/hwmon0" name=ibmpowernv 'power1_label=Chip 8 ' power1_input=99000000 \
		'power2_label=Chip 0 ' power2_input=157000000 power3_label=System power3_input=1000000 \
		energy1_label=System energy1_input=1000000
	measure --by package -- "put $HWMON/hwmon0/energy 41000000
		mv $ROOT/$HWMON/hwmon0/energy{,1_input}"
	cells_are pkg_w '157~0.2 99~0.2'
	cells_are meter_j '40 -'
}

@test "a meter that gives its error value or 0 gives way to the next, and supplies add up" {
	make_machine 1 1 1
	set_times 1 0 0
	add_meter 0 4294967
	look --show meter_w,busy_pct
	cells_are meter_w -
	said 'not possible'
	add_meter 1 0
	for n in 2 3; do
		add_hwmon $n dps920ab "7-005$n"
		put_in "$HWMON/hwmon$n" fan1_input=1 power1_label=pin power1_input=200000000 \
			power2_label=pout1 power2_input=180000000
	done
	add_hwmon 4 tps53679 7-0060
	put_in "$HWMON/hwmon4" power1_label=pin power1_input=90000000
	look
	cells_are meter_w 400~0.5
	add_meter 5 390
	add_meter 6 391
	look
	cells_are meter_w 390~0.5
	cells_are total_w 390~0.5
	said_once 'ACPI power meter has new figures only about every 1000 ms'
}

@test "a battery that is put in during a run is part of the draw" {
	make_machine 1 1 1
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=4000000
	put_in spare type=Battery status=Discharging power_now=6000000
	measure -e battery_w -- 'sleep 0.1' "mv $ROOT/spare $ROOT/$SUPPLIES/BAT1; sleep 2" 'sleep 0.5'
	cells_are battery_w '4 7~3 10'
	cells_are total_w '4~0.01 7~3 10~0.01'
}

@test "a laptop's total is its battery's draw, but only while it runs on it" {
	make_machine 1 1 1
	add_zone 0 package-0
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=12000000
	put_in "$SUPPLIES/AC" type=Mains online=0
	look
	cells_are total_w 12~0.01
	lacks_column meter_w
	put "$SUPPLIES/AC/online" 1
	measure -e total_j -- 'spend 0 3'
	cells_are total_j 3
}

@test "an added file is the machine's meter, in watts or in joules, with a scale" {
	make_machine 1 1 1
	add_meter 0 390
	put run/plug $' 61500.5\r' run/count 2.5
	look --by device --add '/run/plug, Watts, scale=0.001, Desk'
	cells_are device_w device_name=Desk 61.5~0.05
	look --add /run/plug,watts,scale=1e-3
	cells_are meter_w 61.5~0.05
	measure --add /run/count,joules,scale=3600 -- 'put run/count 2.51'
	cells_are total_j 36~0.001
}

@test "an added meter whose writer has stopped is missing" {
	make_machine 1 1 1
	set_times 1 0 0
	put run/plug 60
	touch -d '5 minutes ago' "$ROOT/run/plug"
	look --add /run/plug,watts --show meter_w,busy_pct
	cells_are meter_w -
	said 'nothing has written to /run/plug'
}

@test "an added meter that cannot be read is not passed over in silence" {
	make_machine 1 1 1
	set_times 1 0 0
	look --add /run/typo,watts
	said '/run/typo: No such file'
}

@test "a bad scale is refused, and watts is still a name for any other counter" {
	make_machine 1 1 1
	put run/plug 60
	for spec in watts,scale=0 watts,scale=x scale=2 watts,joules; do
		on_tree --add "/run/plug,$spec"
		exited 2
	done
	look --add /run/plug,average,watts
	cells_are watts 60
}
