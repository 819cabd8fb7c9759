#!/usr/bin/env bats
load ../cli/helpers
load real_machines

PROJECT=$BATS_TEST_DIRNAME/../..
PWRSTAT=$PROJECT/build/arm64/run

setup_file() {
	[[ -e /etc/debian_version && $(uname -m) == x86_64 ]] ||
		skip "the cross build needs Debian or Ubuntu on x86-64"
	"$PROJECT/scripts/cross-arm64"
}

@test "arm64: the program is built for it, without libcpuid" {
	run aarch64-linux-gnu-readelf --file-header --dynamic --syms "$PROJECT/build/arm64/pwrstat"
	printed AArch64
	never_printed cpuid_get_raw_data
}

@test "arm64: it measures load, and energy across a wrap" {
	make_machine 1 2 1
	set_times 2 100 100
	add_zone 0 package-0 990000000 1000000000
	measure --by cpu --show Busy%,Pkg_J -- "set_times 2 130 170; put $(zone 0)/energy_uj 32000000"
	cells_are busy_pct '30 30'
	cells_are pkg_j '42~0.001 -'
}

@test "arm64: it describes and samples the running machine" {
	run --separate-stderr "$PWRSTAT" info --json
	[[ $(jq -r .topology.online <<<"$output") == "$(</sys/devices/system/cpu/online)" ]]
	run --separate-stderr "$PWRSTAT" --csv -i 200ms -n 1 --show Busy%
	cells_are busy_pct 50~50
}

has_the_counts() {
	info_has_the_counts
	rows_are core "${cores:?}"
}

@test "arm64: real machines give the same counts" {
	for_each_machine has_the_counts
}
