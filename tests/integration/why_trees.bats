#!/usr/bin/env bats
# `pwrstat why` on trees captured from real machines. They are healthy, but many lack files, so most
# rules cannot be tested on them as they are. Each is therefore also given a fault to find.

load ../cli/helpers

setup() {
	TREES=$BATS_TEST_DIRNAME/../../../shared/data/sysroots
	[[ -d $TREES ]] || skip 'there are no trees in ../shared/data/sysroots'
}

unpack() {
	ROOT=$BATS_TEST_TMPDIR/${1##*/}
	echo "$ROOT"
	mkdir "$ROOT"
	tar -C "$ROOT" -xzf "$1"
}

# faults_are 'RULE...': exactly these are found.
faults_are() {
	on_tree why -i 1ms --json
	succeeded
	[[ $(jq -r '[.findings[] | select(.summary and (.harmless | not)).id] | join(" ")' <<<"$output") == "$1" &&
		$(jq '.findings | length' <<<"$output") -ge 17 ]] || complain "expected the faults '$1'"
}

@test "no captured machine is accused of anything, until it is given a fault" {
	local tree
	for tree in "$TREES"/*.tar.gz; do
		unpack "$tree"
		faults_are ''
		put_in sys/class/thermal/cooling_device900 type=Processor cur_state=3
		faults_are thermal_throttle
	done
}

@test "a captured machine's clock settings are cleared, and accused once a cap is set" {
	local name
	for name in tigerlake-laptop raptorlake-hybrid; do
		unpack "$TREES/$name.tar.gz"
		faults_are ''
		[[ $(jq -r '.findings[] | select(.id == "frequency_cap").verdict' <<<"$output") == ok ]]
		put "$CPUS/cpu0/cpufreq/scaling_max_freq" 900000
		faults_are frequency_cap
		printed 'caps the clock at 900 MHz'
	done
}
