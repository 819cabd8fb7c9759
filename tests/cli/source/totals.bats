# The total is whole or missing, counts nothing twice, and takes no figure that cannot be true.
# NVIDIA's cards are in integration/test_nvml.py.
# shellcheck disable=SC2154 # bats sets stderr

load ../helpers
load devices

one_package() {
	make_machine 1 1 1
	set_amd ''
	add_zone 0 package-0
}

arm_board() {
	make_machine 1 1 1
	set_arm
	set_times 1 0 0
}

# replace PATH LINE: a helper never sees the file half written.
replace() {
	put "$1.new" "$2" && mv "$ROOT/$1.new" "$ROOT/$1"
}

# until_rows COUNT: for a command that waits for the log.
until_rows() {
	until (($(wc -l <"$LOG") > $1)); do ((SECONDS < 30)) && sleep 0.01 || return; done
}
export -f replace until_rows

@test "a card that fails from the start keeps the total missing, and no lesser total stands in" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active power1_average=oops power1_cap=150000000
	measure -- 'spend 0 4'
	cells_are pkg_j 4
	cells_are total_j -
	cells_are dgpu_j -
	cells_are covers pkg+gpu0
	said_once 'figures of gpu0 are missing: power1_average holds no number'
}

@test "an added meter that fails from the start is not replaced by the packages" {
	one_package
	measure --add /run/typo,watts -- 'spend 0 4'
	cells_are total_j -
	cells_are covers added
}

@test "a card without a power sensor is left out and named, and gives what it has" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active temp1_input=61000 freq1_input=900000000
	add_card 1 amdgpu 0000:04:00.0 active power1_average=120000000 power1_cap=150000000
	add_card 2 nouveau 0000:05:00.0 active temp1_input=45000
	measure -- 'spend 0 4'
	cells_are dgpu_w 120~0.1
	[[ $(cells covers) == 'pkg+gpu1 without=gpu0+2' ]]
	said_once 'the sums leave out gpu0, gpu2: the card has no power sensor'
	look --by device
	cells_are device_temp_c '61 - 45'
	cells_are device_mhz '900 - -'
}

@test "a meter that reads less than the GPUs at the start gives way to the next" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active power1_average=290000000 power1_cap=300000000
	add_meter 1 200
	measure -- 'spend 0 4'
	cells_are covers pkg+gpu0
	lacks_column meter_w
	said 'does not use the meter (acpi): at 200 W'
	put_in sys/cray/pm_counters 'power=451 W'
	look
	cells_are total_w 451~0.5
}

@test "the total is missing while a meter or the platform's counter reads less than its parts" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active power1_average=20000000 power1_cap=300000000
	add_meter 1 100
	measure -o "$ROOT/run.pwr" -- "replace $HWMON/hwmon0/power1_average 290000000; sleep 0.6; spend 0 1"
	cells_are meter_w 100~0.5
	cells_are total_w -
	cells_are total_j -
	said_once 'the total is missing while the meter reads less than'
	run --separate-stderr "$PWRSTAT" replay "$ROOT/run.pwr" --csv
	cells_are total_w -
	said_once 'the total is missing while the meter reads less than'
	rm -r "${ROOT:?}/$HWMON"
	add_zone 1 psys
	measure --show total_j -- 'spend 0 30 1 2; sleep 0.5' 'spend 0 30 1 50; sleep 0.5'
	cells_are total_j '- 50'
}

@test "an MI250's second die is inside its first, whether it reads 0 W or has no power" {
	one_package
	add_card 0 amdgpu 0000:c1:00.0 active power1_average=90000000 power1_cap=560000000
	add_card 1 amdgpu 0000:c2:00.0 active power1_average=0 power1_cap=0 temp1_input=45000
	add_card 2 amdgpu 0000:c3:00.0 active power1_average=95000000 power1_cap=560000000
	add_card 3 amdgpu 0000:c4:00.0 active power1_cap=0 temp1_input=47000
	look
	cells_are dgpu_w 185~0.5
	cells_are covers pkg+gpu0+2
	look --by device
	cells_are device_temp_c '- 45 - 47'
}

@test "the sockets of MI300A are the total, with their processors counted once" {
	one_package
	for n in 0 1; do
		add_card $n amdgpu 000$n:02:00.0 active power1_input=150000000 power1_cap=550000000
		put "$PCI/000$n:02:00.0/device" 0x74a0
	done
	look
	cells_are total_w 300~0.5
	[[ $(cells covers) == 'module*2' ]]
	lacks_column dgpu_w
	look --gpu 1
	[[ $(cells covers) == 'module without=gpu0' ]]
}

@test "a Jetson's module is all the rails of one board, of which some may read 0" {
	arm_board
	add_rails 0 GPU=1 CPU=2 SOC=3
	look
	lacks_column total_w
	add_rails 1 CV=0 VDDRQ=4 SYS5V=5
	look
	cells_are total_w 15~0.05
	rm -r "${ROOT:?}/$HWMON"
	add_rails 0 VDD_GPU=80 VDD_CPU_SOC_MSS=30 VIN_SYS_5V0=8
	look
	cells_are total_w 118~0.1
	put_in "$HWMON/hwmon1" name=ina238 label=VIN power1_input=131000000
	look
	cells_are total_w 131~0.1
	never_said RAPL
	rm -r "${ROOT:?}/$HWMON/hwmon0"
	look
	lacks_column total_w
}

@test "rails that all read 0 are no total" {
	arm_board
	add_rails 0 VDD_GPU_SOC=0 VDD_CPU_CV=0 VIN_SYS_5V0=0
	look
	lacks_column total_w
	said 'at 0 W it cannot be the whole'
}

@test "a card at ten times its limit gives no watts, but its heat" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active power1_average=1500000000 power1_cap=150000000 temp1_input=66000
	look --by device
	cells_are device_temp_c 66
	said 'it reads 1500 W, which is not possible'
	look
	cells_are total_w -
}

@test "an Intel card that sleeps with its power on is not 0 W, and one without power is" {
	one_package
	add_card 0 i915 0000:03:00.0 suspended energy1_input=5
	put "$PCI/0000:03:00.0/power_state" D3hot
	look
	cells_are dgpu_w -
	said 'it sleeps with its power on'
	put "$PCI/0000:03:00.0/power_state" D3cold
	look
	cells_are dgpu_w 0
}

@test "a card's reasons for throttling need not all be there" {
	one_package
	add_card 0 xe 0000:08:00.0 active energy1_input=5
	put_in "$PCI/0000:08:00.0/tile0/gt0/freq0/throttle" reason_soc_thermal=1 reason_{pl1,pl2,prochot}=0
	look --by device
	cells_are device_throttle thermal
}

@test "a count that has not stepped is missing, and its step loses no joules of the totals" {
	one_package
	put run/kwh '0.100 kWh'
	measure --add /run/kwh,joules --show meter_w -- true
	cells_are meter_j -
	said 'its count has not stepped'
	put run/kwh '0.100 kWh'
	on_tree --add /run/kwh,joules --show meter_w -i 0.1 -o "$LOG" -o "$ROOT/run.json" -o "$ROOT/run.pwr" -- \
		bash -c 'until_rows 3; replace run/kwh "0.101 kWh"; until_rows 6; replace run/kwh "0.102 kWh"'
	output=$(<"$LOG")
	[[ $(cells meter_w) == '- - - '* && " $(cells meter_w) " != *' 0.000 '* ]]
	"$PWRSTAT" replay "$ROOT/run.pwr" -o "$ROOT/again.json"
	for file in run again; do
		jq_holds '(.totals.meter_j - 7200 | fabs) < 0.001' "$ROOT/$file.json"
	done
	[[ $(jq .complete "$ROOT/run.json") == "$(jq .complete "$ROOT/again.json")" ]]
}

@test "an added file may have a unit, and grow by lines" {
	one_package
	put run/plug $'60 W\n0.3 kW'
	printf 12 >>"$ROOT/run/plug"
	look --add /run/plug,watts
	cells_are meter_w 300~0.5
	put run/plug '230 V'
	look --add /run/plug,watts
	said '/run/plug holds no number of watts'
	put sys/cray/pm_counters/power_cap '500 W'
	look --add /sys/cray/pm_counters/power_cap,average,cap
	cells_are cap 500
}

@test "an added file from before the run is waited for while its writer may live, and never believed" {
	one_package
	put run/plug 100
	touch -d '100 seconds ago' "$ROOT/run/plug"
	look --add /run/plug,watts
	cells_are total_w -
	said 'nothing has written to /run/plug since the run began'
	touch -d '5 seconds ago' "$ROOT/run/plug"
	"$PWRSTAT" --sysroot "$ROOT" --add /run/plug,watts --csv -n 1 -i 0.02 >"$LOG" 2>"$ROOT/said" &
	until grep -qs 'waiting for an added' "$ROOT/said"; do kill -0 $! && sleep 0.01; done
	replace run/plug 250
	wait $!
	output=$(<"$LOG")
	cells_are total_w 250~0.5
}

@test "a helper that is killed is started again, and a counter loses no joules by that" {
	one_package
	put run/count 100
	# shellcheck disable=SC2016 # the command expands them
	on_tree --add /run/count,joules --show meter_w -i 0.1 -o "$LOG" -o "$ROOT/run.json" -- bash -c '
		helper=$(pgrep -f -- "--sysroot $ROOT" | xargs -I{} grep -ls pwrstat-meter0 /proc/{}/comm)
		kill -9 "${helper//[^0-9]/}" && until_rows 3 && replace run/count 170'
	succeeded
	jq_holds '.totals.meter_j == 70' "$ROOT/run.json"
}

@test "Cray's counters are the node's meter, and a row for each part" {
	one_package
	put_in sys/cray/pm_counters 'power=1 W 17 us' 'energy=1000 J 17 us' 'accel0_power=90 W 17 us' \
		'power_cap=0 W' freshness=7
	measure --by device -- 'sleep 0.02; replace sys/cray/pm_counters/energy "1045 J 18 us"'
	[[ $(cells device_name) == 'Cray accel0 Cray node' ]]
	cells_are device_j row=2 45
	look -e total_w
	cells_are covers firmware
}

@test "a sensor that pwrstat does not know is named, with an --add that works" {
	arm_board
	look
	said 'no sensor that pwrstat knows'
	never_said RAPL
	put_in "$HWMON/hwmon3" name=ina226 power1_input=4500000
	look
	said 'the power sensor of ina226'
	look --add "$(grep -oP -- '--add \K\S+' <<<"$stderr")"
	cells_are total_w 4.5~0.01
}

@test "a log of a meter that only its owner may read is private, if its steps are short" {
	one_package
	add_meter 0 300
	umask 022
	on_tree --show meter_w -n 1 -i 0.02 -o "$ROOT/open.csv"
	chmod 600 "$ROOT/$HWMON/hwmon0/device/power1_average"
	on_tree --show meter_w -n 1 -i 0.02 -o "$ROOT/private.csv"
	[[ $(stat -c %a "$ROOT/open.csv" "$ROOT/private.csv" | xargs) == '644 600' ]]
}

@test "a container that is shown one socket of two gets that one's temperature" {
	make_machine 2 1 1
	set_online 1
	add_hwmon 0 coretemp coretemp.0 '1:Package id 0:81000'
	add_hwmon 1 coretemp coretemp.1 '1:Package id 1:47000'
	look --show pkg_temp_c
	cells_are pkg_temp_c 47
}

@test "a container that is shown one socket of two says so in what it covers" {
	make_machine 2 1 1
	set_online 1
	add_zone 0 package-0
	add_zone 1 package-1
	measure -o "$ROOT/run.pwr" -- 'spend 0 4 1 6'
	cells_are total_j 6
	[[ $(cells covers) == 'pkg cpus=1' ]]
	run --separate-stderr "$PWRSTAT" replay "$ROOT/run.pwr" --csv
	[[ $(cells covers) == 'pkg cpus=1' ]]
}

@test "a package without the other's memory zone is the stated cause of a missing total" {
	make_machine 2 1 1
	add_zone 0 package-0
	add_zone 1 package-1
	add_zone 0:0 dram
	measure -- 'spend 0 4 1 6 0:0 1'
	cells_are total_j -
	said_once 'DRAM energy is missing for package 1, which has no such zone'
}

@test "a meter that reads too little is no total at short intervals either, nor is one at 0 W" {
	one_package
	add_zone 1 psys
	measure -- 'spend 0 40 1 1; sleep 0.1'
	cells_are total_j -
	rm -r "${ROOT:?}/$POWERCAP"
	put run/plug 0
	on_tree --csv -n 1 -i 0.1 --add /run/plug,watts
	cells_are total_w -
	said 'the total is missing while the meter reads 0 W'
}

@test "a meter that is added twice counts once" {
	arm_board
	put run/plug 50
	look --add /run/plug,watts --add /run/plug,watts,again
	cells_are total_w 50~0.1
}

@test "a card beside a Jetson's module is added to it, however much it draws" {
	arm_board
	add_rails 0 VDD_IN=40
	add_card 1 amdgpu 0000:03:00.0 active power1_average=125000000 power1_cap=150000000
	look
	cells_are total_w 165~0.5
	cells_are covers module+gpu0
}

@test "a Thor's own GPU is inside its module, also where NVML cannot be read" {
	arm_board
	add_rails 0 VDD_GPU=80 VDD_CPU_SOC_MSS=30 VIN_SYS_5V0=8
	put sys/bus/pci/drivers/nvidia/0000:01:00.0/power/runtime_status active
	look
	cells_are total_w 118~0.1
}

@test "an MI300A socket that fails leaves no total of the processors alone" {
	one_package
	add_card 0 amdgpu 0000:02:00.0 active power1_input=150000000 power1_cap=550000000
	add_card 1 amdgpu 0001:02:00.0 active power1_input=oops power1_cap=550000000
	put "$PCI/0000:02:00.0/device" 0x74a0 "$PCI/0001:02:00.0/device" 0x74a0
	measure -- 'spend 0 4'
	cells_are total_j -
	[[ $(cells covers) == 'module*2' ]]
}

@test "a Radeon whose sensors all read 0 is not taken for an MI250's second die" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active power1_average=0 power1_cap=0
	put "$PCI/0000:03:00.0/device" 0x744c
	measure -- 'spend 0 4'
	cells_are total_j -
	cells_are covers pkg+gpu0
}

@test "a card that is being reset is not left out as if it were another job's" {
	one_package
	add_card 0 amdgpu 0000:03:00.0 active power1_average=90000000 power1_cap=150000000
	ASAN_OPTIONS=detect_leaks=0 run --separate-stderr strace -fo /dev/null -e inject=pread64:error=EPERM \
		-P "$ROOT/$HWMON/hwmon0/power1_average" "$PWRSTAT" --sysroot "$ROOT" --csv -n 1 -i 0.02
	cells_are covers pkg+gpu0
	never_said denied
}

@test "one supply of two, or one Grace module of two, is not the whole" {
	make_machine 2 1 1
	set_arm
	set_times 2 0 0
	add_meter 0 500 'Module Power Socket 0'
	add_meter 1 100 'Grace Power Socket 0'
	add_meter 2 110 'Grace Power Socket 1'
	put_in "$HWMON/hwmon3" name=pmbus fan1_input=1 power1_label=pin power1_input=400000000
	put_in "$HWMON/hwmon4" name=pmbus fan1_input=1 power1_label=pout1 power1_input=380000000
	look -e meter_w
	cells_are total_w 210~0.5
	cells_are covers pkg
	said 'a power supply reports its output, but not its input'
}

# on_bus ADDRESS CLASS VENDOR [DRIVER]
on_bus() {
	put_in "sys/bus/pci/devices/$1" class="$2" vendor="$3"
	[[ -z ${4-} ]] || ln -s "../../drivers/$4" "$ROOT/sys/bus/pci/devices/$1/driver"
}

@test "a card without a driver or a hwmon device, or that belongs to a guest, is left out and named" {
	one_package
	add_card 0 amdgpu 0000:43:00.0 active power1_average=90000000 power1_cap=150000000
	on_bus 0000:43:00.0 0x030000 0x1002 amdgpu
	on_bus 0000:03:00.0 0x038000 0x1002 amdgpu
	on_bus 0000:05:00.0 0x030200 0x10de vfio-pci
	on_bus 0000:07:00.0 0x030200 0x10de
	on_bus 0000:08:00.0 0x120000 0x1002
	measure -- 'spend 0 4'
	[[ $(cells covers) == 'pkg+gpu0 without=gpu1-4' ]]
	said_once 'the sums leave out gpu1: the card has no power sensor'
	said_once "the sums leave out gpu2: the card's driver, vfio-pci, shows this process no power"
	said_once 'the sums leave out gpu3, gpu4: the card has no driver'
}

@test "a laptop's card without a driver costs no total" {
	one_package
	on_bus 0000:01:00.0 0x030000 0x10de
	measure -- 'spend 0 4'
	cells_are total_j 4
	[[ $(cells covers) == 'pkg without=gpu0' ]]
	lacks_column dgpu_w
	add_zone 1 psys
	measure -- 'spend 0 4 1 9'
	cells_are total_j 9
	[[ $(cells covers) == 'psys without=gpu0' ]]
}

@test "a server's console, the package's own engines, and parts of a card are no cards" {
	one_package
	on_bus 0000:02:00.0 0x030000 0x1a03
	on_bus 0000:00:02.0 0x030000 0x8086
	on_bus 0000:00:0b.0 0x120000 0x8086 intel_vpu
	on_bus 0000:01:00.1 0x040300 0x10de
	on_bus 0000:01:00.4 0x030200 0x10de vfio-pci
	ln -s ../0000:01:00.0 "$ROOT/sys/bus/pci/devices/0000:01:00.4/physfn"
	on_bus 0000:01:00.0 0x030200 0x10de
	measure -- 'spend 0 4'
	[[ $(cells covers) == 'pkg without=gpu0' ]]
}

@test "a battery whose state may not be read does not drop out of the total" {
	arm_board
	put_in "$SUPPLIES/BAT0" type=Battery status=Discharging power_now=9000000
	put_in "$SUPPLIES/BAT1" type=Battery status=Discharging power_now=7000000
	ASAN_OPTIONS=detect_leaks=0 run --separate-stderr strace -fo /dev/null -e inject=openat:error=EACCES \
		-P "$ROOT/$SUPPLIES/BAT1/status" "$PWRSTAT" --sysroot "$ROOT" --csv -n 1 -i 0.02 -e total_w,battery_w
	cells_are total_w -
	cells_are battery_w -
}
