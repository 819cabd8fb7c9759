#!/usr/bin/env bats
# `pwrstat why` on trees captured from real machines. They are healthy, but many lack files.

load ../cli/helpers

@test "no captured machine is accused of anything" {
	local trees=$BATS_TEST_DIRNAME/../../../shared/data/sysroots tree
	[[ -d $trees ]] || skip 'there are no trees in ../shared/data/sysroots'
	for tree in "$trees"/*.tar.gz; do
		ROOT=$BATS_TEST_TMPDIR/${tree##*/}
		echo "$ROOT"
		mkdir "$ROOT"
		tar -C "$ROOT" -xzf "$tree"
		on_tree why -i 1ms --check
		succeeded
		printed 'No fault found'
	done
}
