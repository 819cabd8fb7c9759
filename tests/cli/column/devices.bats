#!/usr/bin/env bats
# GPUs and meters in every output, from a made-up recording.
# shellcheck disable=SC2154 # bats sets stderr

load ../helpers

counter() {
	printf '{"name":"%s","variant":"","recorded":true,"kind":"%s","scope":"%s","scale":1,"source":"test"}' "$@"
}

# record METER_FLAGS GPU_FLAGS VALUES...: a package, two GPUs and a meter. Each interval is 2 s.
record() {
	local end=0 values
	{
		printf %s '{"type":"header","format":"pwrstat","version":1,"period_ns":"2000000000",' \
			'"start_ns":"0","machine":{"processor":{"name":"Test","vendor":"","maker":"other",' \
			'"family":0,"model":0,"stepping":0,"base_mhz":0,"max_mhz":0,"features":[]},' \
			'"possible_cpus":1,"cpus":[{"cpu":0,"kind":"plain","base_khz":0,"core":[0,0,0],' \
			'"module":[0,0,0],"die":[0,0,0],"package":[0,0,0]}],"devices":[' \
			'{"kind":"gpu","name":"A, \"<b>\"","bus":"0000:17:00.0","in_dgpu":true'"$2"'},' \
			'{"kind":"gpu","name":"B","bus":"0000:2a:00.0","in_dgpu":true'"$2"'},' \
			'{"kind":"meter","name":"BMC","integrated":true'"$1"'}]},"counters":[' \
			"$(counter pkg_energy delta package),$(counter device_energy delta device)," \
			"$(counter device_throttle flags device)]}" $'\n'
		for values in "${@:3}"; do
			printf '{"type":"interval","epoch_ns":"%s000000000","end_ns":"%s000000000",' $((end += 2)) $end
			printf '"length_ns":"2000000000","values":[%s],"skews_ns":[0,0,0]}\n' "$values"
		done
	} >run.pwr
}

WORKING='[100],[600,400,1500],["0x2","0x0",null]'
ONE_ASLEEP='[100],[600,0,1000],["0x0","0x8",null]'
ONE_LOST='[100],[600,{"state":"lost"},1200],["0x0",{"state":"lost"},null]'

with_meter() {
	record ',"in_meter":true,"in_total":true,"covers_cpus":true' '' "$@"
}

without_meter() {
	record '' ',"in_total":true' "$@"
}

replay() {
	run --separate-stderr "$PWRSTAT" replay run.pwr "$@"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

@test "the total is the meter where there is one, whatever becomes of a GPU" {
	with_meter "$WORKING" "$ONE_ASLEEP" "$ONE_LOST"
	replay --csv
	cells_are total_w '750 500 600'
	cells_are meter_j '1500 1000 1200'
	cells_are dgpu_w '500 300 -'
	lacks_column device_w
	replay
	printed "total is the reading of meter0"
	printed 'The energy of meter0 is integrated'
	never_printed 'not wall power'
	run "$PWRSTAT" compare run.pwr run.pwr
	printed 'whichever process used it.'
}

@test "without a meter the total is the sum of the parts, and needs them all" {
	without_meter "$WORKING" "$ONE_ASLEEP" "$ONE_LOST"
	replay --csv
	cells_are total_j '1100 700 -'
	replay
	printed 'the sum of the packages, gpu0 and gpu1'
	replay -f json
	[[ $(jq -c '[.total_parts, .devices[0].device_name, .devices[1].device_j * 1]' <<<"$output") == '[["pkg","gpu0","gpu1"],"A, \"<b>\"",400]' ]]
}

@test "--gpu narrows the cards, by index or by any spelling of the address" {
	without_meter "$WORKING"
	for list in 1 gpu1 2a:00.0 00000000:2A:00.0; do
		replay --csv --gpu $list
		cells_are dgpu_j 400
		cells_are total_j 500
	done
	replay --gpu 2
	exited 2
	said 'there is no gpu2'
}

@test "every output says what it covers, also of a recording that does not" {
	without_meter "$WORKING"
	replay --csv
	[[ ${lines[0]} == *,covers && ${lines[1]} == *,pkg+gpu0-1 ]]
	replay -f jsonl --gpu 1
	jq_holds '.covers == "pkg+gpu1 without=gpu0"' <<<"$output"
	replay --gpu 1 -f markdown
	printed 'the sum of the packages and gpu1, without gpu0, by choice.'
	replay -f json --gpu 0,1
	jq_holds '.covers == "pkg+gpu0-1"' <<<"$output"
	replay -f prom
	printed 'pwrstat_coverage_info{covers="pkg+gpu0-1"} 1'
	replay --csv --show pkg_w
	lacks_column covers
	with_meter "$WORKING"
	sed -i 's/"name":"BMC"/&,"source":"IPMI"/' run.pwr
	replay --csv --show meter_w
	cells_are covers bmc
	replay -o again.pwr
	head -1 again.pwr | jq_holds '.covers == "bmc" and .machine.devices[2].role == "bmc"'
}

@test "a log that is continued says for each run what it covers, unless it never had that column" {
	without_meter "$WORKING" "$WORKING"
	replay -o new.csv
	sed 's/,[^,]*$//' new.csv >old.csv
	truncate -s -1 new.csv
	replay --append -o new.csv -o old.csv --gpu 0
	never_said 'cut short'
	output=$(<new.csv)
	[[ $(cells covers) == 'pkg+gpu0-1 pkg+gpu0-1 pkg+gpu0 without=gpu1 pkg+gpu0 without=gpu1' ]]
	[[ $(sed 's/,[^,]*$//' new.csv) == "$(<old.csv)" ]]
	truncate -s -3 new.csv
	replay --append -o new.csv
	said 'cut short'
}

@test "--cpu is part of what a result covers, unless it chooses every CPU" {
	make_machine 2 2 1
	add_zone 0 package-0
	add_zone 1 package-1
	measure --cpu 0,2-3 -- 'spend 0 1 1 1'
	[[ $(cells covers) == 'pkg cpus=0+2-3' ]]
	measure --cpu package1 --show pkg_w -- 'spend 0 1 1 1'
	[[ $(cells covers) == 'no-total cpus=2-3' ]]
	measure --cpu 0-3 -- 'spend 0 1 1 1'
	cells_are covers pkg
}

@test "a log by device has a row for each, and can be continued" {
	with_meter "$ONE_ASLEEP"
	replay --by device -o log.csv
	replay --append -o log.csv
	grep -qF ',gpu0,"A, ""<b>""",0000:17:00.0,300.000,600.000000,none' log.csv
	output=$(grep -v gpu0 log.csv)
	cells_are device 'gpu1 meter0 gpu1 meter0'
	cells_are device_throttle 'asleep - asleep -'
	lacks_column pkg_w
	replay --csv --show DevWatt --gpu 1
	cells_are device_w '0 500'
}

@test "a card that slept for only part of the run is not asleep in the totals" {
	with_meter "$WORKING" "$ONE_ASLEEP"
	replay -f json
	[[ $(jq -r '[.devices[].device_throttle] | join(" ")' <<<"$output") == 'power none ' ]]
}

@test "the table, the metrics and the report have the devices, and their names stay text" {
	with_meter "$WORKING" "$WORKING"
	replay
	[[ $output =~ gpu1\ +B\ +0000:2a:00.0\ +200.00\ +none ]]
	replay -f prom --label device=rack
	printed 'pwrstat_device_energy_joules_total{device_2="gpu0",device_name="A, \"<b>\"",device_bus="0000:17:00.0",device="rack"} 1200'
	printed 'pwrstat_machine_energy_joules_total{device="rack"} 3000'
	printed 'pwrstat_meter_power_watts{device="rack"} 750'
	replay -f html
	printed 'Power of each GPU'
	printed 'Power at each meter'
	printed 'id="device-totals"'
	never_printed '<b>"'
}

add_gpu() {
	local card=devices/pci0000:00/0000:03:00.0
	make_machine 1 1 1
	add_zone 0 package-0
	put_in "$HWMON/hwmon0" name=amdgpu power1_average=120000000 power1_cap=150000000
	put "sys/$card/power/runtime_status" active
	ln -s "../../../$card" "$ROOT/$HWMON/hwmon0/device"
}

@test "info lists the devices and says what the total is made of" {
	add_gpu
	on_tree info
	printed 'at 0000:03:00.0'
	printed 'the sum of the packages and gpu0'
}

@test "bench compares by the total where there is a GPU, and a recording has the GPU" {
	add_gpu
	local file=$ROOT/$POWERCAP/intel-rapl:0/energy_uj
	local use="read -r uj <$file; echo >$file \$((uj + 1000000 *"
	on_tree bench -r 2 -o out.json "$use 1))" "$use 90))"
	succeeded
	jq_holds '.main_key == "total_j" and all(.results[1].runs[]; (.total_j - .dgpu_j - 90 | fabs) < 0.001)' out.json
	measure -o run.pwr --by device -- 'spend 0 1; sleep 0.05'
	cells_are device_w 120~0.5
	"$PWRSTAT" replay run.pwr --csv --by device | cmp - "$LOG"
}

@test "a document without device columns describes the machine without reading them" {
	add_gpu
	ASAN_OPTIONS=detect_leaks=0 strace -fo trace -e trace=openat \
		"$PWRSTAT" --sysroot "$ROOT" --show pkg_w -n 1 -i 0.01 -f json >/dev/null
	grep -q energy_uj trace
	run ! grep power1_average trace
}

@test "compare takes one device of a log, and does not add several up" {
	without_meter "$WORKING" "$WORKING"
	replay --by device -o a.csv
	without_meter '[100],[900,200,1500],["0x2","0x0",null]'
	replay --by device -o b.jsonl
	run --separate-stderr "$PWRSTAT" compare a.csv b.jsonl
	exited 1
	said 'choose one, as in --device gpu1'
	run --separate-stderr "$PWRSTAT" compare a.csv b.jsonl --device gpu1 -f csv
	cells_are ratio key=device_w 0.5
	cells_are first_mean key=device_j 800
	sed 3d a.csv >gap.csv
	run --separate-stderr "$PWRSTAT" compare gap.csv b.jsonl --device gpu1 -f csv
	cells_are first_mean key=device_j -
	grep -v 'gpu1\|meter0' a.csv >a0.csv
	grep gpu0 b.jsonl >b0.jsonl
	run --separate-stderr "$PWRSTAT" compare a0.csv b0.jsonl -f csv
	cells_are ratio key=device_w 1.5
	run --separate-stderr "$PWRSTAT" compare a.csv b.jsonl --device gpu7
	said "no row of the device 'gpu7'"
	run --separate-stderr "$PWRSTAT" compare a.csv run.pwr --device gpu0
	exited 1
	said 'run.pwr is no log of devices'
}

@test "--top cuts the table's devices under --by device" {
	without_meter "$WORKING"
	replay --by device --top 2
	printed 0000:17:00.0
	never_printed 0000:2a:00.0
}

@test "the table gives the whole machine's energy to no single package" {
	make_machine 2 1 1
	add_zone 0 package-0
	add_zone 1 package-1
	on_tree -q --show Pkg_J,Total_J --sort Pkg_J -- bash -c 'spend 0 3 1 4'
	[[ $(awk '$1 ~ /^(all|0|1)$/ { print $1, NF }' <<<"$stderr" | xargs) == 'all 5 1 3 0 3' ]]
}
