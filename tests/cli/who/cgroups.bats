#!/usr/bin/env bats
# pwrstat who by unit, container or cgroup, where it reads the cgroups' own accounts of CPU time.
# shellcheck disable=SC2034,SC2154 # the helpers read $stderr and $status

load ../helpers

TOP=sys/fs/cgroup
ID=4f1c2a9be07d5a3c6e8f90123456789abcdef0123456789abcdef0123456789a

setup() {
	make_machine 2 1 1
	add_zone 0 package-0
	add_zone 1 package-1
	set_times 2 0 0
	put $TOP/cgroup.controllers cpu
}

teardown() {
	[[ -z ${who-} ]] || kill "$who" 2>/dev/null || true
}

# used GROUP TICKS...: what each has used so far, with the groups below it.
used() {
	while (($#)); do
		put "$TOP/$1/cpu.stat" "usage_usec $(($2 * 10000))"$'\nuser_usec 0'
		shift 2
	done
}

# Returns once the run has written one more interval.
next_row() {
	local before
	before=$(cat "$LOG" 2>/dev/null) || true
	kill -USR1 "$who"
	until [[ $(<"$LOG") != "$before" ]]; do ((SECONDS < 60)) && sleep 0.01 || return; done
}

# watch OPTION...: starts a run, which has written its first interval when this returns.
watch() {
	rm -f "$LOG"
	"$PWRSTAT" who --sysroot "$ROOT" -i 1h --idle-watts 0,0 -o "$LOG" "$@" 2>"$LOG.said" 3>&- &
	who=$!
	await_start "$who"
	spend 0 1 1 1
	next_row
}

# finish BUSY_TICKS BUSY_TICKS JOULES JOULES: of each package. The last interval is then in $output.
finish() {
	local first
	first=$(wc -l <"$LOG")
	set_stat "0 $1 0 0 0 0 0 0 0 0 0" "1 $2 0 0 0 0 0 0 0 0 0"
	spend 0 "$3" 1 "$4"
	kill "$who"
	wait "$who"
	who=
	output=$(sed "2,${first}d" "$LOG")
	stderr=$(<"$LOG.said")
	status=0
}

@test "units have all their time though no process is in sight, and the rest is no unit's" {
	used system.slice 500 system.slice/a.service 300 system.slice/a.service/x 100 system.slice/b.service 200
	watch --by unit
	used system.slice 590 system.slice/a.service 360 system.slice/a.service/x 120 system.slice/b.service 230
	finish 50 50 60 40
	[[ $(cells name kind=process) == 'a.service b.service (no unit)' ]]
	cells_are est_j kind=process '60 30 10'
	cells_are wakeups_per_s kind=process '- - -'
	never_said traced
}

@test "a group that is confined to a package pays that package's price, and the others share the rest" {
	used cheap 0 dear 0 free 0
	put $TOP/cheap/cpuset.cpus.effective 0 $TOP/dear/cpuset.cpus.effective 1 $TOP/free/cpuset.cpus.effective 0-1
	watch --by cgroup
	used cheap 40 dear 10 free 30
	finish 50 30 50 90
	cells_are est_j name=/cheap 40
	cells_are est_j name=/dear 30
	cells_are est_j name=/free 70
}

@test "a group that changes its package pays for its time on each" {
	used mover 0 still 0
	put $TOP/mover/cpuset.cpus.effective 0 $TOP/still/cpuset.cpus.effective 1
	watch --by cgroup
	used mover 10 still 10
	set_stat '0 10 0 0 0 0 0 0 0 0 0' '1 10 0 0 0 0 0 0 0 0 0'
	spend 0 10 1 30
	next_row
	used mover 60 still 20
	put $TOP/mover/cpuset.cpus.effective 1
	finish 50 30 40 60
	cells_are est_j name=/mover $((40 + 30))
	cells_are est_j name=/still 30
}

@test "the energy of a CPU that went offline, whose busy time is gone, is not the others'" {
	make_machine 2 2 1
	set_times 4 0 0
	used a.service 0
	watch --by unit
	used a.service 10
	put "$CPUS/online" 0-2 "$CPUS/cpu3/online" 0
	finish 10 0 10 90
	cells_are est_j kind=lost 100
}

@test "the busy time that an offline CPU took with it is not taken from later intervals" {
	make_machine 2 32 1
	set_times 64 0 0
	used a.service 0
	watch --by unit
	used a.service 60
	put "$CPUS/online" 0-62 "$CPUS/cpu63/online" 0
	spend 0 1 1 60
	next_row
	used a.service 80
	finish 15 15 30 1
	cells_are est_j name=a.service 20
}

@test "one idle power for two packages is not all taken from the one that stays online" {
	make_machine 2 2 1
	set_times 4 0 0
	used a.service 0
	watch --by unit --idle-watts 80
	put "$CPUS/online" 0-1 "$CPUS"/cpu2/online 0 "$CPUS"/cpu3/online 0
	spend 0 1
	next_row
	used a.service 20
	finish 10 10 60 0
	cells_are est_j name=a.service -
	said_once 'shares need --idle-watts for each'
}

@test "a confined unit that is removed unread pays its own package's price" {
	used system.slice 0 system.slice/job.service 0 free.service 0
	put $TOP/system.slice/job.service/cpuset.cpus.effective 1
	watch --by unit
	kill -STOP "$who"
	rm -r "${ROOT:?}/$TOP/system.slice/job.service"
	used system.slice 20 free.service 60
	kill -CONT "$who"
	finish 60 20 60 60
	cells_are est_j name=job.service 60
	cells_are est_j name=free.service 60
}

@test "a unit that came and went between two samples has its own time" {
	used system.slice 0 system.slice/a.service 0
	watch --by unit
	kill -STOP "$who"
	mkdir "$ROOT/$TOP/system.slice/once.service"
	rmdir "$ROOT/$TOP/system.slice/once.service"
	used system.slice 100 system.slice/a.service 25
	kill -CONT "$who"
	finish 50 50 50 50
	cells_are est_j name=once.service 75
	cells_are est_j name=a.service 25
}

@test "the time of two that went at once, unread, is given to neither" {
	used system.slice 0
	watch --by unit
	kill -STOP "$who"
	mkdir "$ROOT/$TOP"/system.slice/{a,b}.service
	rmdir "$ROOT/$TOP"/system.slice/{a,b}.service
	used system.slice 100
	kill -CONT "$who"
	finish 50 50 50 50
	[[ $(cells name kind=unknown) == '(not seen)' ]]
	cells_are est_j kind=unknown 100
}

@test "a unit that is restarted keeps the end of its first life, and starts its second from nothing" {
	used system.slice 900 system.slice/a.service 900
	watch --by unit
	kill -STOP "$who"
	rm -r "${ROOT:?}/$TOP/system.slice/a.service"
	used system.slice 1000 system.slice/a.service 30
	kill -CONT "$who"
	finish 50 50 50 50
	cells_are est_j name=a.service 100
}

@test "a group that is made twice between two looks still has its later children" {
	used system.slice 0
	watch --by cgroup
	kill -STOP "$who"
	mkdir "$ROOT/$TOP/system.slice/a"
	rmdir "$ROOT/$TOP/system.slice/a"
	used system.slice/a 0
	kill -CONT "$who"
	spend 0 1 1 1
	next_row
	used system.slice/a/child 100 system.slice/a 100 system.slice 100
	finish 50 50 50 50
	cells_are est_j name=/system.slice/a/child 100
}

@test "under cgroup v1, containers come from cpuacct and units from the unified hierarchy" {
	rm "$ROOT/$TOP/cgroup.controllers"
	put $TOP/unified/cgroup.controllers '' $TOP/cpuacct/release_agent '' \
		$TOP/cpuacct/docker/cpuacct.usage 0 $TOP/cpuacct/docker/$ID/cpuacct.usage 0 \
		var/lib/docker/containers/$ID/config.v2.json '{"Name":"/web"}'
	used unified/a.service 0
	watch --by container
	put $TOP/cpuacct/docker/cpuacct.usage 700000000 $TOP/cpuacct/docker/$ID/cpuacct.usage 700000000
	finish 50 50 50 50
	cells_are est_j name=web 70
	cells_are est_j 'name=(host)' 30
	watch --by unit
	used unified/a.service 20
	finish 100 100 50 50
	cells_are est_j name=a.service 20
}

@test "a container's own part of the hierarchy is not taken for the machine's" {
	put $TOP/cgroup.events 'populated 1'
	on_tree who --by unit -i 1ms -n 1
	said 'cannot be traced'
}

POD=kubepods.slice/kubepods-pod0d1e4c5a_1111_2222_3333_444455556666.slice

# A pod with a sandbox, which has no link, and two containers. One more pod has no folder of logs.
make_pods() {
	mkdir -p "$ROOT/var/log/pods/shop_web-7d9f_0d1e4c5a-1111-2222-3333-444455556666"
	put "var/log/containers/web-7d9f_shop_my-app-${ID%?}1.log" '' \
		"var/log/containers/web-7d9f_shop_proxy-${ID%?}2.log" '' \
		"var/log/containers/db-0_shop_db-${ID%?}3.log" '' \
		"var/log/containers/asleep_ml_sleep-${ID%?}4.log" ''
	pods_used 0
}

pods_used() {
	used kubepods.slice $((75 * $1)) $POD $((55 * $1)) "$POD/crio-${ID%?}0.scope" $((5 * $1)) \
		"$POD/crio-${ID%?}1.scope" $((40 * $1)) "$POD/crio-${ID%?}2.scope" $((10 * $1)) \
		kubepods.slice/other $((20 * $1)) "kubepods.slice/other/${ID%?}3" $((20 * $1)) \
		"docker-$ID.scope" $((16 * $1))
}

@test "a pod has its containers and its sandbox, and a namespace its pods" {
	while read -r by names joules; do
		make_pods
		set_times 2 0 0
		watch --by "$by"
		pods_used 1
		finish 50 50 50 50
		[[ $(cells name kind=process) == "${names//,/ }" ]]
		cells_are est_j kind=process "${joules//,/ }"
	done <<-TEXT
		container shop/web-7d9f/my-app,shop/db-0/db,${ID:0:12},shop/web-7d9f/proxy,(host),shop/web-7d9f 40,20,16,10,9,5
		pod shop/web-7d9f,(no,pod),shop/db-0 55,25,20
		namespace shop,(no,pod) 75,25
	TEXT
}

@test "pods' series have Kubernetes's labels, and those of one that never runs are there too" {
	make_pods
	watch --by container -o "$LOG.prom" --label pod=mine
	pods_used 1
	finish 50 50 50 50
	output=$(sed -n 's/^pwrstat_who_estimated_joules_total{by="container",//p' "$LOG.prom")
	printed 'name="shop/web-7d9f/my-app",kind="process",namespace="shop",pod="web-7d9f",container="my-app",pod_label="mine"} 40'
	printed 'name="shop/web-7d9f",kind="process",namespace="shop",pod="web-7d9f",pod_label="mine"} 5'
	printed 'namespace="ml",pod="asleep",container="sleep",pod_label="mine"} 0'
	printed 'name="(host)",kind="process",pod_label="mine"} 9'
}

@test "what is no pod's has empty labels, so that a scrape does not give it to pwrstat's own pod" {
	make_pods
	on_tree --who pod -f prom -i 1ms -n 1
	printed 'kind="process",namespace="ml",pod="asleep",container=""}'
}

@test "a container whose link the kubelet has cut short gets its energy, and no series stands at 0" {
	local long link
	long=$(printf 'p%.0s' {1..200})
	for link in "${long}_shop_app-${ID%?}1" "$long${long:0:38}_shop_side-car-9$ID"; do
		put "var/log/containers/${link:0:251}.log" ''
	done
	pods_used 0
	watch --by container -o "$LOG.prom"
	used kubepods.slice 40 $POD 40 "$POD/crio-${ID%?}1.scope" 40
	finish 50 50 50 50
	cells_are est_j "name=shop/$long/app" 40
	[[ $(grep -c '^pwrstat_who_cpu_seconds_total.*namespace="shop"' "$LOG.prom") == 1 ]]
}

@test "a scope of a user's own cannot pass for a pod" {
	local own='user.slice/machine-shop\x2fweb-7d9f\x2fmy-app.scope'
	used user.slice 0 "$own" 0
	make_pods
	watch --by container
	used user.slice 9 "$own" 9
	pods_used 1
	finish 50 50 50 50
	cells_are est_j name=shop/web-7d9f/my-app 40
}

@test "each of 250 pods with three containers has its series" {
	mkdir -p "$ROOT/var/log/containers"
	touch "$ROOT"/var/log/containers/web-{1..250}_shop_{a,b,c}-$ID.log
	on_tree who --by container -f prom -i 1ms -n 1
	[[ $(grep -c '^pwrstat_who_cpu_seconds_total.*namespace="shop"' <<<"$output") == 750 ]]
}

@test "a pod that the kubelet has no name for is not taken for the host" {
	used kubepods.slice 0 $POD 0
	watch --by namespace
	used kubepods.slice 30 $POD 30
	finish 50 50 50 50
	[[ $(cells name kind=process) == '(no pod) (unnamed pod)' ]]
	cells_are est_j kind=process '70 30'
}

@test "--who gives one run the host's figures and its units', in every output that has room" {
	local out=$BATS_TEST_TMPDIR/run
	used a.service 0 b.service 0
	on_tree --who Unit --idle-watts 0,0 -i 1ms -n 1 --csv
	said 'no room for the shares'
	"$PWRSTAT" --sysroot "$ROOT" --who unit --idle-watts 0,0 -i 1h -o "$LOG" \
		--out="$out".{prom,pwr,json,md,txt} 2>"$LOG.said" 3>&- &
	who=$!
	await_start "$who"
	spend 0 1 1 1
	next_row
	used a.service 75 b.service 25
	finish 50 50 60 40
	grep -qx 'pwrstat_package_energy_joules_total{package="0"} 61' "$out.prom"
	grep -qx 'pwrstat_who_estimated_joules_total{by="unit",name="a.service",kind="process"} 75' "$out.prom"
	jq -e '.who[] | select(.name == "b.service") | .est_j == 25' "$out.json"
	grep -q '^| 75.0 .* a.service |$' "$out.md"
	grep -q PkgWatt "$out.txt"
	grep -q '^ *75.0 .* a.service$' "$out.txt"
	"$PWRSTAT" replay "$out.pwr" -f prom | grep -v timestamp | diff - <(grep -v timestamp "$out.prom")
	run --separate-stderr "$PWRSTAT" replay "$out.pwr" --who --csv
	cells_are est_j name=a.service 75
}

@test "--who says what it cannot go with" {
	on_tree --idle-watts 5
	said 'needs --who'
	on_tree --who unit --cpu 0
	said 'takes no --cpu'
	on_tree --who pods
	said 'pod, namespace'
	run --separate-stderr "$PWRSTAT" replay --who "$BATS_TEST_DIRNAME/../version1.pwr"
	said 'needs a recording that was made with --who'
}

@test "a heavy newcomer displaces a light name in the metrics, which later goes on from its count" {
	joules() { sed -n "s/^pwrstat_who_estimated_joules_total.*name=\"$1\".* //p" "$LOG.prom"; }
	step() {
		used a.service "$1" b.service "$2" c.service "$3"
		set_stat "0 $(($1 + $2 + $3)) 0 0 0 0 0 0 0 0 0"
		spend 0 "$4" 1 1
		next_row
		spend 0 1 1 1
		next_row # so that the metrics of the first have been written too
	}
	used a.service 0 b.service 0 c.service 0
	watch --by unit --top 2 -o "$LOG.prom"
	step 3 2 0 5
	step 3 2 3 3
	[[ $(joules a.service),$(joules b.service),$(joules c.service),$(joules '(others)') == 3,2,,3 ]]
	step 3 2 53 50
	[[ $(joules a.service),$(joules b.service),$(joules c.service),$(joules '(others)') == 3,,50,3 ]]
	step 3 22 53 20
	[[ $(joules a.service),$(joules b.service),$(joules c.service),$(joules '(others)') == ,22,50,3 ]]
}
