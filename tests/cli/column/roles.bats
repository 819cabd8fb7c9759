#!/usr/bin/env bats
# Which column stands for the machine's power.
# shellcheck disable=SC2016,SC2154

load ../helpers

# peak_is COLUMN OPTION...
peak_is() {
	on_tree --marks "${@:2}" -- bash -c \
		'spend 0 1 1 2; echo work >&$PWRSTAT_MARK_FD; sleep 0.1; spend 0 1 1 2'
	[[ $(grep -oE '\w+_max' <<<"$stderr") == "$1_max" ]]
}

@test "a phase's peak is that of the widest power that is shown" {
	make_machine 1 1 1
	add_zone 0 package-0
	add_zone 1 psys
	peak_is PkgWatt --show PkgWatt
	peak_is SysWatt --show PkgWatt,SysWatt
	peak_is TotalWatt --show PkgWatt,SysWatt,TotalWatt
}
