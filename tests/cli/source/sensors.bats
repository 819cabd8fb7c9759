# The processor's sensors in hwmon and the thermal zones, its limits and its clock.

load ../helpers

@test "k10temp without labels, and zenpower, give the package's temperature" {
	make_machine 1 1 1
	set_cpuinfo AuthenticAMD 0x15 2 '' 'AMD FX-8350'
	put_in "$HWMON/hwmon0" name=k10temp temp1_input=38250
	measure -s PkgTmp -- :
	cells_are pkg_temp_c 38.2~0.1
	add_hwmon 0 zenpower 0000:00:18.3 1:Tctl:71000 2:Tdie:51000
	measure -s PkgTmp -- :
	cells_are pkg_temp_c 51
}

@test "the eight nodes of two Naples sockets are told apart by their hexadecimal addresses" {
	make_machine 2 1 1
	set_cpuinfo AuthenticAMD 0x17 1 '' 'AMD EPYC 7451'
	for node in {0..7}; do
		add_hwmon "$node" k10temp "$(printf '0000:00:%x.3' $((0x18 + node)))" \
			"1:Tctl:$((node < 4 ? 40 + node : 80 + node))000"
	done
	measure --by package -s PkgTmp -- :
	cells_are pkg_temp_c '43 87'
}

@test "a socket that is hidden or offline never lends its temperature to the other" {
	make_machine 2 1 1
	set_amd
	add_hwmon 0 k10temp 0000:00:18.3 1:Tctl:90000
	add_hwmon 1 k10temp 0000:00:19.3 1:Tctl:35000
	set_online 1
	measure -s PkgTmp -- :
	cells_are pkg_temp_c 35
	rm -r "${ROOT:?}/$CPUS/cpu0/topology"
	on_tree -s PkgTmp -i 0.01 -n 1
	said 'cannot be matched to the packages'
}

@test "an Arm board's temperature is its chip's, or else its hottest cluster's, and never its GPU's" {
	make_machine 1 1 1
	set_arm
	put_in sys/class/thermal/thermal_zone0 type=gpu-thermal temp=90000
	put_in sys/class/thermal/thermal_zone1 type=littlecore-thermal temp=41000
	put_in sys/class/thermal/thermal_zone2 type=CPU-therm temp=44000
	measure -s PkgTmp -- :
	cells_are pkg_temp_c 44
	put_in "$HWMON/hwmon3" name=soc_thermal temp1_input=43000
	measure -s PkgTmp -- :
	cells_are pkg_temp_c 43
}

@test "amd_energy gives each socket's energy and each core's" {
	make_machine 2 1 1
	set_amd ''
	at=$HWMON/hwmon0
	put_in "$at" name=amd_energy energy1_label=Ecore000 energy2_label=Ecore001 \
		energy3_label=Esocket0 energy4_label=Esocket1 energy{1..4}_input=7
	measure --by package -s Pkg_J,Cor_J -- "advance $at/energy1_input 2000000 \
		$at/energy2_input 3000000 $at/energy3_input 20000000 $at/energy4_input 30000000"
	cells_are pkg_j '20 30'
	cells_are cores_j '2 3'
}

@test "nobody is told to load a driver that is loaded" {
	make_machine 1 1 1
	on_tree -s PkgTmp,PkgWatt -i 0.01 -n 1
	said 'modprobe coretemp'
	said 'modprobe intel_rapl_msr'
	mkdir -p "$ROOT"/sys/module/{coretemp,intel_rapl_msr}
	on_tree -s PkgTmp,PkgWatt -i 0.01 -n 1
	expected_status=1 never_said modprobe
	said 'the driver coretemp is loaded'
}

@test "the true clock of an Arm server comes from its feedback counters" {
	make_machine 1 2 1
	set_arm
	for cpu in 0 1; do
		put_in "$CPUS/cpu$cpu/acpi_cppc" reference_perf=25 nominal_perf=300 nominal_freq=3000 \
			'feedback_ctrs=ref:1000 del:90000000000000000'
	done
	measure --by cpu -s Bzy_MHz -- "put $CPUS/cpu0/acpi_cppc/feedback_ctrs 'ref:2000 del:90000000000012000' \
		$CPUS/cpu1/acpi_cppc/feedback_ctrs 'ref:4000 del:90000000000012000'"
	cells_are bzy_mhz '3000 1000'
}

@test "the shallowest idle state's count of sleeps that were too long is shown" {
	make_machine 1 1 1
	add_idle_states 0 POLL C1
	measure -e cpuidle -- "advance $CPUS/cpu0/cpuidle/state0/below 6"
	cells_are idle_poll_below_count 6
}

@test "graphics that sleep are not read, and are once they wake" {
	make_machine 1 1 1
	set_times 1 0 0
	card=sys/class/drm/card0
	put "$card/gt/gt0/rps_act_freq_mhz" 900 "$card/device/power/runtime_status" suspended
	measure -s GFXAMHz,Busy% -- : "put $card/device/power/runtime_status active" \
		"put $card/device/power/runtime_status suspending"
	cells_are gpu_actual_mhz '- 900 -'
	said 'asleep'
}
