#!/usr/bin/env bats
# shellcheck disable=SC2016,SC2030,SC2031,SC2154 # steps expand later; "run" sets variables

load ../helpers

setup() {
	export METRICS=$BATS_TEST_TMPDIR/pwrstat.prom
	make_machine 2 2 1
	add_zone 0 package-0
	add_zone 1 package-1
	set_times 4 0 0
}

# export_metrics [OPTION]... -- STEP...: as measure, but $output is the file that the run ended with.
export_metrics() {
	measure -o "$METRICS" "$@"
	output=$(<"$METRICS")
}

# keep NUMBER: for a step, holds on to the file that the sample of that number leaves.
keep() {
	until grep -qs "^pwrstat_intervals_total $1\$" "$METRICS"; do
		((SECONDS < 30)) && sleep 0.002 || return
	done
	ln "$METRICS" "$METRICS.$1"
}
export -f keep

look_at() {
	output=$(<"$METRICS.$1")
}

value_of() {
	awk -v series="pwrstat_$1" '$1 == series { print $2 }' <<<"$output"
}

# series_is SERIES VALUE
series_is() {
	[[ $(value_of "$1") == "$2" ]] || complain "expected $1 to be '$2'"
}

# quotient_is SERIES SERIES VALUE
quotient_is() {
	awk -v top="$(value_of "$1")" -v bottom="$(value_of "$2")" -v expected="$3" \
		'BEGIN { exit !(bottom > 0 && (top / bottom - expected) ^ 2 < 1e-5) }' ||
		complain "expected $1 over $2 to be $3"
}

@test "metrics: energy adds up by package, across a wrap, with no total beside the parts" {
	put "$(zone 0)/energy_uj" $((262143328850 - 10000000))
	export_metrics -- 'put "$(zone 0)/energy_uj" 20000000; spend 1 5' 'spend 0 12 1 7'
	series_is 'package_energy_joules_total{package="0"}' 42
	series_is 'package_energy_joules_total{package="1"}' 12
	series_is package_energy_joules_total ''
	series_is intervals_total 2
	series_is lost_intervals_total 0
	printed '# TYPE pwrstat_package_energy_joules_total counter'
	printed 'model="Intel Xeon Gold 6148",energy_source="powercap"} 1'
	never_printed ram_energy
	never_printed temperature
}

@test "metrics: a lost interval stops both halves of a pair, which then go on from where they were" {
	export_metrics -- 'spend 0 10 1 10' 'keep 1; put "$(zone 1)/energy_uj" x; spend 0 10' \
		'keep 2; put "$(zone 1)/energy_uj" 50000000; spend 0 10' 'spend 0 10 1 3'
	series_is 'package_energy_joules_total{package="0"}' 40
	series_is 'package_energy_joules_total{package="1"}' 13
	series_is lost_intervals_total 2
	awk -F, -v measured="$(value_of 'package_energy_measured_seconds_total{package="1"}')" \
		'NR == 2 || NR == 5 { sum += $3 } END { exit (sum - measured) ^ 2 > 1e-10 }' "$LOG"
	look_at 2
	series_is 'package_energy_joules_total{package="0"}' 20
	never_printed 'energy_joules_total{package="1"}'
	never_printed 'energy_measured_seconds_total{package="1"}'
}

@test "metrics: a share is pooled over the CPUs that were measured, through hotplug" {
	set_online 0-2
	export_metrics --show Busy% -- 'set_times 3 1 3' \
		'keep 1; set_times 4 2 6; set_online 0-3' 'keep 2; set_times 4 3 9' \
		'keep 3; set_online 0-1; set_times 2 4 12' 'keep 4; set_times 2 5 15'
	quotient_is 'cpu_busy_seconds_total{package="1"}' \
		'cpu_busy_measured_seconds_total{package="1"}' 0.25
	awk -F, -v measured="$(value_of 'cpu_busy_measured_seconds_total{package="1"}')" \
		'NR >= 2 && NR <= 4 { sum += $3 * (NR == 4 ? 2 : 1) }
		END { exit (sum - measured) ^ 2 > 1e-10 }' "$LOG"
	awk '/_total[{ ]/ && !/^#/ { fell += $2 < last[$1]; last[$1] = $2 } END { exit fell }' \
		"$METRICS".[1-4] "$METRICS"
	look_at 4
	never_printed 'package="1"'
}

@test "metrics: --by cpu splits only what is that fine, and takes in a CPU first seen in mid-run" {
	set_online 0-2
	export_metrics --by cpu -- 'spend 0 1 1 2; set_times 4 1 1; set_online 0-3' \
		'spend 0 1 1 2; set_times 4 4 2'
	series_is 'package_energy_joules_total{package="1"}' 4
	quotient_is 'cpu_busy_seconds_total{package="1",core="1",cpu="3"}' \
		'cpu_busy_measured_seconds_total{package="1",core="1",cpu="3"}' 0.75
	never_printed 'cpu_busy_seconds_total{package="1"}'
}

@test "metrics: --by system gives the machine's watts, not a package's mean" {
	export_metrics --by system -- 'spend 0 10 1 20'
	series_is package_energy_joules_total 30
	awk -F, -v measured="$(value_of package_energy_measured_seconds_total)" \
		'END { exit ($3 - measured) ^ 2 > 1e-10 }' "$LOG"
	never_printed 'package="'
}

@test "metrics: gauges are in base units, and give the latest value rather than the peak" {
	set_limit 0 150
	set_limit 1 150
	set_cpufreq '0 1 2 3' scaling_cur_freq=2400000
	add_hwmon 1 coretemp coretemp.0 '1:Package id 0:90000' '2:Core 0:61000' '3:Core 1:64500'
	add_hwmon 2 coretemp coretemp.1 '1:Package id 1:x'
	export_metrics -- 'spend 0 1 1 1' \
		'spend 0 1 1 1; set_limit 1 90; put "$HWMON/hwmon1/temp1_input" 70000'
	series_is 'package_power_limit_watts{package="0"}' 150
	series_is 'package_power_limit_watts{package="1"}' 90
	series_is 'package_temperature_celsius{package="0"}' 70
	series_is 'package_temperature_celsius{package="1"}' ''
	series_is 'core_temperature_celsius{package="0"}' 64.5
	series_is 'cpu_frequency_hertz{package="1"}' 2400000000
}

@test "metrics: --show, --hide and --enable choose them, and interrupts are only read on request" {
	set_limit 0 150
	set_interrupts '0 1 2 3' '9: 0 0 0 0 acpi'
	on_tree -f prom --hide Limit% -- bash -c 'spend 0 1 1 1; set_times 4 1 1'
	said cpu_busy_seconds_total
	never_said power_limit
	never_said irq
	export_metrics --show PkgWatt --enable IRQ -- \
		'spend 0 3 1 1; set_times 4 2 2; set_interrupts "0 1 2 3" "9: 1 2 3 4 acpi"'
	series_is 'package_energy_joules_total{package="0"}' 3
	series_is 'cpu_irq_events_total{package="1"}' 7
	never_printed cpu_busy
	never_printed power_limit
	never_printed column
}

@test "metrics: an added count is a counter, and an added level a gauge" {
	put sys/events 5 sys/level 0
	export_metrics --add /sys/events,package,delta,Wake_ms --add /sys/level,package,raw,Level -- \
		'advance sys/events 4' 'advance sys/events 3 sys/level 17'
	printed 'column="wake_ms"} 7'
	printed 'column="level"} 17'
	printed '# TYPE pwrstat_column_increments_total counter'
	printed '# TYPE pwrstat_column_value gauge'
}

@test "metrics: a word's label follows the word" {
	set_cpuinfo GenuineIntel 6 0x55 'dtherm pts'
	for cpu in 0 1 2 3; do set_msr $cpu 0x1B1 0 0x64F 0; done
	export_metrics --show Throttle -- true 'keep 1; set_msr 0 0x1B1 1; set_msr 1 0x1B1 1'
	printed 'package="0",column="throttle",word="thermal"} 1'
	look_at 1
	printed 'package="0",column="throttle",word="none"} 1'
}

@test "metrics: labels, idle states and the processor's name stay text" {
	set_cpuinfo GenuineIntel 6 0x55 '' 'A "B" \C'
	add_idle_states '0 1 2 3' 'C"1'
	export_metrics --label $'note=a"} 1\nb\\' -- 'spend 0 2 1 1'
	printed 'model="A \"B\" \\C"'
	printed 'state="C\"1"'
	printed 'pwrstat_package_energy_joules_total{package="0",note="a\"} 1 b\\"} 2'
}

@test "metrics: a label whose name is taken is renamed, or for an id refused" {
	export_metrics --label model=a --label model_label=b -- 'spend 0 1 1 1'
	printed 'pwrstat_intervals_total{model_label_label="a",model_label="b"} 1'
	said "--label 'model' is 'model_label_label' in metrics"
	for key in package die module core cpu; do
		on_tree -f prom --label "$key=a"
		exited 2
	done
}

@test "metrics: standard output gets each series once, however many samples there are" {
	on_tree -f prom -i 0.01 -n 3
	succeeded
	series_is intervals_total 3
	[[ -z $(cut -d' ' -f1-3 <<<"$output" | sort | uniq -d) ]]
}

@test "metrics: the file is replaced whole, readable by others, and nothing is left beside it" {
	umask 022
	export_metrics -- 'spend 0 1 1 1' 'keep 1; spend 0 1 1 1'
	series_is 'package_energy_joules_total{package="0"}' 2
	look_at 1
	series_is 'package_energy_joules_total{package="0"}' 1
	[[ $(stat -c %a "$METRICS") == 644 && $(echo "$METRICS"*) == "$METRICS $METRICS.1" ]]
}

@test "metrics: a replay gives what the run gave" {
	set_limit 0 150
	export_metrics -o "$BATS_TEST_TMPDIR/run.pwr" --by cpu -- 'spend 0 10 1 4; set_times 4 1 3' \
		'spend 0 5 1 4; set_times 4 3 5'
	run --separate-stderr "$PWRSTAT" replay "$BATS_TEST_TMPDIR/run.pwr" -f prom --by cpu
	succeeded
	series_is 'package_energy_joules_total{package="0"}' 15
	diff "$METRICS" - <<<"$output"
}

@test "metrics: the manual names each one" {
	cd "$BATS_TEST_DIRNAME/../../.."
	names=$(sed -nE 's/^\t\{ "[^"]+", "([a-z_]+)", "([a-z]+)",.*/\1[_[:blank:]]\2/p' src/format/metrics.c)
	(($(wc -l <<<"$names") > 30))
	while read -r name; do
		grep -q "^$name" man/pwrstat-prometheus.7 || complain "the manual lacks $name"
	done <<<"$names"
}
