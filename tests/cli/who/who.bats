#!/usr/bin/env bats
# pwrstat who on made-up files, where it polls /proc. Tracing needs a kernel: see tests/lab.
# shellcheck disable=SC2016,SC2154 # steps are expanded by the shell that runs them

load ../helpers
load ../terminal

ID=4f1c2a9be07d5a3c6e8f90123456789abcdef0123456789abcdef0123456789

# process PID NAME TICKS [PARENT [CHILD_TICKS [START]]]
process() {
	put "proc/$1/stat" "$1 ($2) S ${4:-1} 0 0 0 -1 0 0 0 0 0 $3 0 ${5:-0} 0 20 0 1 0 ${6:-5}$(
		printf ' 0%.0s' {23..52}
	)"
}
export -f process

setup() {
	make_machine 2 1 1
	add_zone 0 package-0
	add_zone 1 package-1
	set_times 2 0 0
	process 1 init 7 0
}

teardown() {
	close_terminal
}

# around [OPTION]... STEP: one interval, in which the step runs, the packages use 60 J and 40 J, and
# each CPU is busy for 50 ticks. With no idle power, a tick is worth 1 J. The CSV is in $output.
around() {
	on_tree who --idle-watts 0,0 -o "$LOG" "${@:1:$#-1}" -- \
		bash -ec "${!#}; spend 0 60 1 40; set_times 2 50 0"
	succeeded
	output=$(<"$LOG")
}

@test "energy follows CPU time, and what no process accounts for is a row of its own" {
	process 10 cc1 100
	process 11 cc1 0
	process 12 postgres 500
	around 'process 10 cc1 120; process 11 cc1 10; process 12 postgres 550; process 13 new 5'
	[[ $(cells name) == '(idle machine) (command) postgres cc1 new (not seen)' ]]
	cells_are est_j '0 0 50 30 5 15'
	cells_are processes '- - 1 2 1 -'
	cells_are wakeups_per_s '- - - - - -'
	said 'cc1 (2 processes)'
	said 'cannot be traced'
}

@test "rows add up to the last digit, with the others pooled" {
	around --top 2 'process 10 a 40; process 11 b 40; process 12 c 40; process 13 d 20'
	[[ $(cells name) == '(idle machine) (command) a b (others)' ]]
	cells_are est_j name=a 28.571429
	cells_are pkg_j name=a 100
	[[ $(cells est_j | tr -d . | sed -E 's/([0-9]+)/10#\1/g; s/ /+/g' | xargs -I{} bash -c 'echo $(({}))') == 100000000 ]]
}

@test "a pid that is used again does not inherit the time of the process before" {
	process 10 old 900
	around --by process 'process 10 young 30 1 0 77'
	cells_are est_j name=young 30
	cells_are pid name=young 10
	never_printed old
}

@test "the command has its descendants, living and waited for" {
	process 5 pwrstat 0
	process 6 helper 0 5
	ln -s 5 "$ROOT/proc/self"
	around 'process 5 pwrstat 0 1 10; process 21 make 5 5 20; process 20 cc 15 21; process 30 cc 40
		process 6 helper 10 5'
	cells_are est_j kind=command 50
	cells_are est_j name=cc 40
}

@test "--split gives the command's programs rows, and the rest of it stays the command's" {
	process 5 pwrstat 0
	ln -s 5 "$ROOT/proc/self"
	around --split --top 2 'process 5 pwrstat 0 1 10; process 21 make 5 5 20; process 20 cc 15 21
		process 22 cc 12 21; process 23 as 1 21; process 30 cc 37'
	[[ $(cells name kind=command) == '(command) cc make' ]]
	cells_are est_j kind=command '31 27 5'
	cells_are est_j kind=process 37
	said '(command) cc (2 processes)'
}

@test "the time around an exec that was not traced is neither program's" {
	process 10 python 0
	around 'process 10 sleep 100'
	cells_are est_j kind=unknown 100
	never_printed sleep
}

@test "with a package's idle power unknown, its energy is not split, and CPU time ranks" {
	# The packages count on before the command starts, but nothing shows that they are idle then.
	rm "$ROOT/proc/stat"
	(
		until [[ -e $ROOT/started ]] || ((SECONDS > 60)); do
			advance "$(zone 0)/energy_uj" 1 "$(zone 1)/energy_uj" 1
			sleep 0.02
		done
		touch "$ROOT/stopped"
	) 3>&- &
	on_tree who -o "$LOG" -o "$LOG.pwr" -- bash -ec 'touch "$ROOT/started"
		until [[ -e $ROOT/stopped ]]; do sleep 0.005; done
		process 10 a 10; process 11 b 90; spend 0 60 1 40'
	output=$(<"$LOG")
	[[ $(cells name) == '(idle machine) (not split) (command) b a' ]]
	cells_are est_j '- 100~0.001 - - -' # the last of those microjoules fall into the run
	said 'not known yet'
	[[ $("$PWRSTAT" replay -q "$LOG.pwr" --csv) == "$output" ]]
}

@test "a recording of the first release no longer gives an unknown idle power to the processes" {
	jq -c 'del(.check) | if .type == "who" then .idle_given = false |
		(select(.end_ns != "3000000000").domains[][2] = null) else . end' \
		"$BATS_TEST_DIRNAME/../who.pwr" >"$LOG.pwr"
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --csv
	cells_are est_j name=cc1 '- - 30.17~0.01'
	cells_are est_j kind=unsplit '220 220'
	cells_are idle_power name=cc1 'unknown unknown learned'
}

@test "units, cgroups and users are named" {
	put proc/10/cgroup 0::/system.slice/a.service/x proc/11/cgroup 0::/system.slice/a.service/y
	put proc/12/cgroup 0::/
	put proc/10/status $'Name:\tx\nUid:\t4242\t0\t0\t0' proc/11/status $'Name:\tx\nUid:\t0\t4242\t0\t0'
	put proc/12/status $'Name:\tx\nUid:\t0\t0\t0\t0'
	local by expected
	while read -r by expected; do
		setup
		for pid in 10 11 12; do process $pid x 0; done
		around --by "$by" 'process 10 x 50; process 11 x 30; process 12 x 20'
		[[ $(cells name kind=process) == "$expected" ]] || complain "by $by"
	done <<-'CASES'
		Unit a.service (no unit)
		cgroup /system.slice/a.service/x /system.slice/a.service/y /
		user root 4242
	CASES
}

@test "containers have the names that their engines keep, or else a short id" {
	local podman=var/lib/containers/storage/overlay-containers
	put proc/10/cgroup "0::/system.slice/docker-${ID}a.scope" \
		"var/lib/docker/containers/${ID}a/config.v2.json" '{"Config":{"Name":"x"},"Name":"/web"}' \
		proc/11/cgroup "0::/machine.slice/libpod-${ID}b.scope/container" \
		$podman/containers.json '[1,{"id":"other","names":["x"]}]' \
		$podman/volatile-containers.json "[{\"id\":\"${ID}b\",\"names\":[\"db\"]}]" \
		proc/12/cgroup "0::/kubepods.slice/cri-containerd-${ID}c.scope" \
		"var/log/containers/api-7d_shop_server-${ID}c.log" '' \
		proc/13/cgroup 0::/lxc/101/ns etc/pve/lxc/101.conf $'arch: amd64\r\nhostname: mail\r' \
		proc/14/cgroup "0::/docker/${ID}d" \
		"var/lib/docker/containers/${ID}d/config.v2.json" '{"Name":' \
		proc/15/cgroup 0::/user.slice \
		proc/16/cgroup 0::/qemu.slice/102.scope etc/pve/qemu-server/102.conf $'cores: 4\nname: files'
	around --by container 'for pid in {10..16}; do process $pid x $((25 - pid)); done'
	[[ $(cells name kind=process) == 'web db shop/api-7d/server mail 4f1c2a9be07d (host) files' ]]
}

@test "a process's name stays text in every format" {
	cd "$BATS_TEST_TMPDIR"
	export NAME=$'=a",\\\e[2J\n\xff) 1'
	around --by name -o t.txt -o t.jsonl -o t.json -o t.prom -o t.pwr 'process 10 "$NAME" 100'
	local clean=$'=a",\\ [2J ?) 1'
	printed $'"\'=a"",\\ [2J ?) 1",process'
	[[ $(jq -r 'select(.kind == "process").name' t.jsonl) == "$clean" ]]
	[[ $(jq -r '.[2].name' t.json) == "$clean" ]]
	grep -qF "  $clean" t.txt
	grep -qxF 'pwrstat_who_estimated_joules_total{by="name",name="=a\",\\ [2J ?) 1",kind="process"} 100' t.prom
	[[ $("$PWRSTAT" replay t.pwr --csv) == "$output" ]]
}

@test "metrics are by unit, and no more series than --top are made" {
	for pid in 10 11 12; do put proc/$pid/cgroup "0::/system.slice/u$pid.service"; done
	around --top 1 --label rack=a -o "$LOG.prom" 'process 10 x 50; process 11 x 30; process 12 x 20'
	output=$(grep -F "joules_total{" "$LOG.prom")
	printed '{by="unit",name="u10.service",kind="process",rack="a"} 50'
	printed '{by="unit",name="(others)",kind="others",rack="a"} 50'
	never_printed u11
}

@test "a label that metrics reserve gets the name that a plain run gives it, so that series join" {
	on_tree --label le=1 -f prom -i 1ms -n 1
	printed ',le_label="1"}'
	on_tree who --label le=1 -f prom -i 1ms -n 1
	printed '{by="unit",le_label="1"}'
	never_printed ',le="'
	said "'le' is 'le_label'"
}

# The labels fill the room that is kept for a reader in some 80 rows.
@test "a reader that is far behind gets longer intervals, whose rows still add up" {
	cd "$BATS_TEST_TMPDIR"
	mkfifo pipe.jsonl
	exec 5<>pipe.jsonl
	printf -v long '%01000d' 0
	for key in {a..z}{1,2}; do labels+=(--label "$key=$long"); done
	"$PWRSTAT" who --sysroot "$ROOT" -q -i 1ms --idle-watts 0,0 "${labels[@]}" -o pipe.jsonl \
		-o log.csv -o run.json -- bash -c \
		'until (($(wc -l <log.csv) > 400)); do ((SECONDS < 30)) && sleep 0.01 || exit; done
		 process 10 late 50' 3>&- 5>&- 2>said &
	until [[ -s run.json ]]; do ((SECONDS < 60)) && sleep 0.01; done
	exec 6<pipe.jsonl 5>&-
	jq -s --slurpfile run run.json '(map(select(.kind == "command").interval_s) | add) as $s |
		($s - $run[0][0].elapsed_s | fabs) < 0.001 and
		(map(select(.name == "late") | .cpu_pct) | add) > 0' <&6 | grep -x true
	wait $!
	grep 'samples were merged' said
}

@test "a long command is saved to its recording as it goes, while its log still gets one interval" {
	cd "$BATS_TEST_TMPDIR"
	around -o run.pwr 'process 10 a 60; spend 0 4 1 3
		until grep -q \"interval\" run.pwr; do ((SECONDS < 30)) && sleep 0.1 || exit; done'
	cells_are pkg_j kind=command 107
	cells_are processes name=a 1
	"$PWRSTAT" replay -q --csv run.pwr | cmp - "$LOG"
	sed '/"type":"interval"/q' run.pwr | "$PWRSTAT" replay -q --json - |
		jq_holds 'any(.name == "a" and .cpu_pct > 0)'
}

@test "while the rows go to a file, the totals take the place of the live line" {
	open_terminal who -i 50ms -n 3 -o "$LOG"
	see 'ended 0'
	printed $'\nCPU time over '
	never_printed '#1'
}

@test "--json gives the totals of each name, with the host" {
	put proc/sys/kernel/hostname node7
	on_tree who --json --idle-watts 0,0 -q -- bash -c 'process 10 a 100; spend 0 60 1 40'
	jq_holds 'map(select(.name == "a")) | length == 1 and .[0].est_j == 100 and .[0].host == "node7"' \
		<<<"$stderr"
}

@test "a run that carries usage beside its columns has one page of metrics with both" {
	jq -c 'del(.check) | if .who then .who.place = "beside" | .labels.name = "x" else . end' \
		"$BATS_TEST_DIRNAME/../who.pwr" >"$LOG.pwr"
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" -f prom
	printed 'pwrstat_package_energy_joules_total{package="1",rack="a",name_label="x"} 420'
	printed 'joules_total{by="name",name="(idle machine)",kind="idle",rack="a",name_label="x"} 450'
	"$PWRSTAT" replay -q "$LOG.pwr" -i 1h -o "$LOG.2.pwr"
	jq -s 'map(select(.type == "who").rows[] | select(.[1] == "cc1")[5])' "$LOG.2.pwr" |
		jq_holds '. == [4.5]'
	run --separate-stderr "$PWRSTAT" replay "$LOG.2.pwr" --csv
	cells_are pkg_j 660
}

@test "without energy it gives CPU time, and the cause" {
	rm -r "${ROOT:?}/$POWERCAP"/*
	on_tree who -- bash -c 'process 10 cc1 50; exit 3'
	exited 3
	said 'there are no watts: '
	said 'CPU time over'
	said ' cc1'
	never_said Watt
}

@test "without tracing, --wakeups calls its figure sleeps" {
	process 10 poller 0
	put proc/10/task/10/status $'Name:\tx\nvoluntary_ctxt_switches:\t5\nnonvoluntary_ctxt_switches:\t9'
	process 20 other 0
	export STATUS=$'Name:\tx\nvoluntary_ctxt_switches:\t200'
	on_tree who --wakeups -o "$LOG" -- bash -c \
		'put proc/10/task/11/status "$STATUS" proc/20/task/20/status "$STATUS"'
	succeeded
	said 'Sleeps/s'
	output=$(<"$LOG")
	cells_are wakeups_per_s kind=process '- -'
	cells_are sleeps_per_s name=poller "$(cells sleeps_per_s name=other)"
}

@test "without tracing, the wake-ups of one CPU are refused" {
	on_tree who --wakeups -c 1
	exited 1
	said 'cannot be traced'
}

# Three intervals, in which a gets 10 J, 20 J and 30 J, and then a last one with nothing.
record() {
	on_tree who --idle-watts 0,0 -o "$LOG" -o "$LOG.pwr" -- bash -ec '
		for ticks in 10 30 60; do
			process 10 a $ticks
			spend 0 $((ticks / 20 * 10 + (ticks < 60) * 10)) 1 1
			before=$(<"$LOG")
			kill -USR1 $PPID
			until [[ $(<"$LOG") != "$before" ]]; do sleep 0.002; done
		done
		spend 0 1 1 1'
	succeeded
}

@test "a recording replays whole, merged, or as plain power" {
	record
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --csv
	[[ $output == "$(<"$LOG")" ]]
	cells_are est_j name=a '11 21 31'
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --csv -i 1h
	cells_are est_j name=a 63
	cells_are processes name=a 1
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --csv --show pkg_j
	cells_are pkg_j '11 21 31 2'
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" -o "$LOG.html"
	exited 2
}

@test "a recording gives its totals alone as a log, and refuses to be sorted" {
	record
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --totals --csv
	cells_are est_j name=a 63
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --totals -f jsonl
	[[ $(jq 'select(.name == "a").est_j * 1' <<<"$output") == 63 ]]
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --sort PkgWatt
	exited 2
	said 'takes no --by, --cpu, --sort'
}

@test "a damaged line of a recording is a lost interval, and not the one before again" {
	record
	sed -i "$(grep -n '^{"type":"who"' "$LOG.pwr" | sed -n '2s/:.*//p')"'s/"a"/"b"/' "$LOG.pwr"
	run --separate-stderr "$PWRSTAT" replay "$LOG.pwr" --csv
	succeeded
	cells_are est_j name=a '11 31'
	cells_are est_j kind=lost -
	said checksum
}

@test "options that cannot work are refused" {
	local options expected
	while IFS='|' read -r options expected; do
		# shellcheck disable=SC2086
		on_tree who $options
		exited 2
		said "$expected"
	done <<-'CASES'
		--by cpu|name, process, unit
		--idle-watts 1,2,3|has 2 packages
		--idle-watts -1|such as 220
		--idle-watts 1 --wakeups|no power
		--by process -f prom|--by unit
		--label name=x|that key already
		--top 0|--top
		-c 0|needs --wakeups
		--split|needs a command
	CASES
}

# add_gpu WATTS BUSY_PCT: a discrete card, whose power stands still in a file.
add_gpu() {
	local card=sys/devices/pci0000:00/0000:03:00.0
	put_in "$HWMON/hwmon1" name=amdgpu power1_average="${1}000000" power1_cap=300000000
	put_in "$card" gpu_busy_percent="$2" power/runtime_status=active power/control=on
	ln -s "../../../${card#sys/}" "$ROOT/$HWMON/hwmon1/device"
}

# client PID FD CLIENT_ID GFX_NS COMPUTE_NS [BUS]
client() {
	put "proc/$1/fdinfo/$2" "pos:	0
drm-driver:	amdgpu
drm-client-id:	$3
drm-pdev:	${6:-0000:03:00.0}
drm-engine-gfx:	$4 ns
drm-engine-capacity-compute:	4
drm-engine-compute:	$5 ns"
	mkdir -p "$ROOT/proc/$1/fd"
	ln -sfn /dev/dri/renderD128 "$ROOT/proc/$1/fd/$2"
}
export -f client

@test "a GPU's energy follows its clients' use, with a shared descriptor counted once" {
	add_gpu 120 97
	for pid in 10 11 12; do process $pid "p$pid" 0; done
	client 10 5 1 9000 9000
	client 11 5 1 9000 9000
	client 11 6 2 500 0
	client 12 5 3 0 0 0000:99:00.0
	around -o "$LOG.pwr" 'client 10 5 1 100000009000 200000009000; client 11 5 1 100000009000 200000009000
		client 11 6 2 100000000500 0; client 12 5 3 999 0 0000:99:00.0
		process 13 late 1; client 13 7 4 0 200000000000'
	cells_are est_gpu_w name=p10 60~1
	cells_are est_gpu_w name=p11 20~1
	cells_are est_gpu_w name=late 40~1
	cells_are est_j name=p10 0
	never_printed p12
	[[ $("$PWRSTAT" replay -q "$LOG.pwr" --csv) == "$output" ]]
}

@test "a GPU's busy time that its clients do not account for is not seen, and its idle power is not theirs" {
	add_gpu 120 100
	process 10 desktop 0
	client 10 5 1 0 0
	around 'sleep 0.3; client 10 5 1 3000000 0'
	cells_are est_gpu_j name=desktop 0.36~0.02
	on_tree who -o "$LOG" -- bash -c 'sleep 0.3; client 10 5 1 6000000 0'
	output=$(<"$LOG")
	cells_are est_gpu_j name=desktop -
	cells_are est_gpu_j kind=unsplit 0.36~0.02
	said "GPU's idle power is not known"
}

@test "a GPU whose clients worked is not idle, though each glimpse of it fell into a pause" {
	add_gpu 270 0
	process 10 train 0
	client 10 5 1 0 0
	on_tree who -o "$LOG" --idle-watts 40 -- bash -c 'sleep 0.3; client 10 5 1 30000000000 0'
	output=$(<"$LOG")
	cells_are est_gpu_w name=train -
}

@test "the clients of a card that sleeps, or that is not shared out, are not asked" {
	add_gpu 120 0
	put_in sys/devices/pci0000:00/0000:03:00.0/power runtime_status=suspended control=auto
	process 10 desktop 0
	client 10 5 1 0 0
	client 10 6 2 0 0 0000:00:02.0
	ln -sfn /dev/dri/renderD129 "$ROOT/proc/10/fd/6"
	mkdir -p "$ROOT"/sys/class/drm/renderD12{8,9}
	ln -s ../../../0000:03:00.0 "$ROOT/sys/class/drm/renderD128/device"
	ln -s ../../../0000:00:02.0 "$ROOT/sys/class/drm/renderD129/device"
	opened() {
		ASAN_OPTIONS=detect_leaks=0 strace -e trace=openat -o "$LOG.calls" "$PWRSTAT" who --sysroot "$ROOT" -i 20ms -n 3 &>/dev/null
		grep -o 'fdinfo/[0-9]*' "$LOG.calls" | sort -u | paste -sd ' '
	}
	[[ $(opened) == '' ]]
	put_in sys/devices/pci0000:00/0000:03:00.0/power runtime_status=active control=on
	[[ $(opened) == fdinfo/5 ]]
}

@test "the helper that reads a device is known by its pid, and is no part of the command" {
	add_gpu 120 50
	process 5 pwrstat 0
	ln -s 5 "$ROOT/proc/self"
	around 'process 10 pwrstat-gpu0 60 5
		for pid in $(pgrep -f -- "$ROOT"); do
			[[ $(</proc/$pid/comm) != pwrstat-gpu0 ]] || process $pid helper 40 5
		done'
	cells_are est_j kind=command 60
	cells_are est_j name=helper 40
}

@test "without tracing, the command has its orphans" {
	run --separate-stderr "$PWRSTAT" who --no-perf --idle-watts 0 --json -q -- bash -c '
		(TIMEFORMAT=%U; { time for ((i = 0; i < 200000; i++)); do :; done; } 2>"$0" &)
		until [[ -s $0 ]]; do sleep 0.02; done' "$LOG"
	jq_holds --argjson used "$(<"$LOG")" \
		'.[] | select(.kind == "command") | .cpu_pct * .interval_s / 100 > 0.9 * $used' <<<"$stderr"
}

@test "a busy GPU with no client in sight is nobody's, and an idle one is the idle machine's" {
	add_gpu 120 97
	around :
	cells_are est_gpu_w kind=unknown 120~1
	put sys/devices/pci0000:00/0000:03:00.0/gpu_busy_percent 0
	around 'sleep 0.1'
	cells_are est_gpu_w kind=idle 120~1
}
