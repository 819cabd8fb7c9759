#!/usr/bin/env bats
# Rows by die, node, L3 cache and core type, and CPUs chosen by such names.
# shellcheck disable=SC2016 # steps are expanded by the shell that runs them

load ../helpers

# CPU N is busy for 10 * (N + 1) of 100 ticks, and the package uses 12 J.
WORK='set_stat "0 10 0 0 90" "1 20 0 0 80" "2 30 0 0 70" "3 40 0 0 60"; spend 0 12'

setup() {
	make_machine 1 4 1
	set_times 4 0 0
	add_zone 0 package-0
	cd "$BATS_TEST_TMPDIR" || return
}

# Measures WORK, and checks that a replay gives the same log.
live_and_replayed() {
	measure -o run.pwr "$@" -- "$WORK"
	"$PWRSTAT" replay run.pwr --csv "$@" 2>/dev/null | cmp - "$LOG"
}

@test "by type: a hybrid's cores are averaged apart, and the package's energy stands once" {
	put_in "$PMUS" cpu_core/cpus=2-3 cpu_atom/cpus=0-1
	live_and_replayed --by type
	cells_are core_type 'P E'
	cells_are busy_pct '35 15'
	cells_are pkg_j '12 -'
	lacks_column cpu
}

@test "by l3: caches without ids are told apart by the CPUs that share them" {
	put_in "$CPUS" cpu{0,2}/cache/index3/shared_cpu_list=0,2 cpu{1,3}/cache/index3/shared_cpu_map=0000000a
	live_and_replayed --by l3
	cells_are l3 '0 1'
	cells_are busy_pct '20 30'
}

@test "by l3: two CCXs in one die, in the order of their ids" {
	put_in "$CPUS" cpu{0,2}/cache/index3/id=8 cpu{1,3}/cache/index3/id=2
	live_and_replayed --by l3
	cells_are l3 '2 8'
	cells_are package '0 0'
	cells_are busy_pct '30 20'
	cells_are pkg_j '12 -'
}

@test "by node: four nodes in a package, from links or from masks" {
	put_in sys/devices/system/node node0/cpumap=1 node1/cpumap=2 node2/cpumap=4 node3/cpumap=8
	live_and_replayed --by node
	cells_are node '0 1 2 3'
	cells_are busy_pct '10 20 30 40'
	cells_are pkg_j '12 - - -'
	run "$PWRSTAT" replay run.pwr --csv -c node1,NODE3 -s Busy%
	cells_are busy_pct 30
	run "$PWRSTAT" replay run.pwr -f prom --by node
	printed 'pwrstat_cpu_busy_seconds_total{node="2"}'
	printed 'pwrstat_package_energy_joules_total{package="0"} 12'
}

@test "by node: a node that spans packages has their sum, and no package" {
	make_machine 2 2 1
	add_zone 1 package-1
	put_in "$CPUS" cpu{0..3}/node0/x=
	measure --by node -- 'spend 0 5 1 7'
	cells_are pkg_j 12
	cells_are package -
}

@test "by die: each die has its own energy where it has its own counter" {
	place_cpus '0 0 0 0 0' '1 0 1 1 0' '2 0 2 2 1' '3 0 3 3 1'
	add_zone 0 package-0-die-0
	add_zone 1 package-0-die-1
	measure -o run.pwr --by die -- "$WORK; spend 1 5"
	cells_are die '0 1'
	cells_are busy_pct '15 35'
	cells_are pkg_j '12 5'
	cells_are total_j '17 -'
}

@test "a released recording is grouped by the ids in its intervals" {
	run "$PWRSTAT" replay "$BATS_TEST_DIRNAME/../version1.pwr" --csv --by l3 --to 1 -q
	cells_are l3 '0 1'
	cells_are pkg_j '80~0.01 140~0.01'
	lacks_column total_w
}

@test "without nodes there is one row, and the reason" {
	on_tree --csv --by node -n 1 -i 0.01
	cells_are node -
	said '--by node gives one row'
}

@test "--append continues a log by node" {
	put_in "$CPUS" cpu{0,1}/node0/x= cpu{2,3}/node1/x=
	on_tree --by node -n 1 -i 0.01 -o log.csv
	on_tree --append -n 1 -i 0.01 -o log.csv
	output=$(<log.csv)
	cells_are node '0 1 0 1'
}

@test "--cpu takes types, nodes and packages beside numbers" {
	put_in "$PMUS" cpu_core/cpus=0 cpu_atom/cpus=1-2 cpu_lowpower/cpus=3
	put_in "$CPUS" cpu{0,1}/node0/x= cpu{2,3}/node1/x=
	for case in 'e=1 2' 'P, lp-e=0 3' 'node1,0=0 2 3' 'package0=0 1 2 3'; do
		on_tree --csv --by cpu -n 1 -i 0.01 -c "${case%=*}"
		cells_are cpu "${case#*=}"
	done
	on_tree -c node7
	exited 2
	said 'no online CPU is known to be in node7'
}

@test "a label or an added column keeps a key that a built-in column has taken since" {
	put count 5
	measure --label device=sda --add /count,total_w -- 'advance count 3; spend 0 4'
	cells_are device sda
	cells_are total_w 3
	cells_are total_j 4
}
