#!/usr/bin/env bats
# shellcheck disable=SC2154 # for_each_machine sets the counts
load ../cli/helpers
load real_machines

fits_a_screen() {
	on_tree info
	succeeded
	printed "$cpus CPUs"
	((${#lines[@]} <= 22)) || complain "expected at most 23 lines, one of them empty"
	! grep -q '^.\{81\}' <<<"$output" || complain "expected at most 80 columns"
}

# No tick passes in a snapshot, so there is no share of them to give.
has_no_made_up_load() {
	on_tree -f jsonl --by cpu -i 1ms -n 1
	succeeded
	[[ $(jq -s 'length > 0 and all(.busy_pct == null and .bzy_mhz == null)' <<<"$output") == true ]] ||
		complain "expected rows without load"
	on_tree -i 1ms -n 1
	succeeded
	! grep -qwiE 'nan|inf' <<<"$output" || complain "expected only numbers"
}

# The makers' data sheets give these.
has_its_rated_clocks() {
	local -A rated=([epyc-genoa]=3250 [epyc-naples]=2300 [raptorlake-hybrid]=$'1400\n1900')
	[[ -v rated[${ROOT##*/}] ]] || return 0
	on_tree info --json
	[[ $(jq '[.frequency.clocks[].base_mhz] | unique[]' <<<"$output") == "${rated[${ROOT##*/}]}" ]]
}

@test "real machines: info gives the counts of packages, cores and CPUs" {
	for_each_machine info_has_the_counts
}

@test "real machines: samples have one row for each package, core and online CPU" {
	for_each_machine samples_have_the_counts
}

@test "real machines: info fits one screen" {
	for_each_machine fits_a_screen
}

@test "real machines: counters that stand still give no made-up figures" {
	for_each_machine has_no_made_up_load
}

@test "real machines: the base frequency is the rated one, for each kind of core" {
	for_each_machine has_its_rated_clocks
}
