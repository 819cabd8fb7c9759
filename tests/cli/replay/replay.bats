#!/usr/bin/env bats
# Recordings and pwrstat replay: beside live runs on a tree, and from recordings written here.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../source/devices

setup() {
	cd "$BATS_TEST_TMPDIR" || return
}

replay() {
	run --separate-stderr "$PWRSTAT" replay "$@"
}

# refused STATUS TEXT ARGUMENT...
refused() {
	replay "${@:3}"
	exited "$1"
	said "$2"
}

# replays_as_logged [OPTION]...: run.pwr gives the very bytes of $LOG.
replays_as_logged() {
	"$PWRSTAT" replay -q run.pwr --csv "$@" | cmp - "$LOG"
}

small_server() {
	make_machine 2 1 2
	add_zone 0 package-0
	add_zone 1 package-1
	set_times 4 0 0
	add_idle_states '0 1 2 3' POLL C6
}

# One CPU. In second N the package uses N * 10 J, and the phase is the Nth argument unless that is -.
recording() (
	untraced
	local second=0 phase
	printf %s '{"type":"header","format":"pwrstat","version":1,"period_ns":"1000000000",' \
		'"start_ns":"0","phases":true,"machine":{"processor":{"name":"Test","vendor":"",' \
		'"maker":"other","family":0,"model":0,"stepping":0,"base_mhz":0,"max_mhz":0,' \
		'"features":[]},"possible_cpus":1,"cpus":[{"cpu":0,"kind":"plain","base_khz":0,' \
		'"core":[0,0,0],"module":[0,0,0],"die":[0,0,0],"package":[0,0,0]}]},"counters":[' \
		'{"name":"pkg_energy","variant":"","recorded":true,"kind":"delta","scope":"package",' \
		'"scale":0.5,"source":"test"}]}' $'\n'
	for phase; do
		second=$((second + 1))
		printf '{"type":"interval","epoch_ns":"%s000000000","end_ns":"%s000000000",' \
			$((86400 + second)) $second
		printf '"length_ns":"1000000000","phase":"%s","values":[[%s]],"skews_ns":[0]}\n' \
			"${phase#-}" $((second * 20))
	done
)

@test "a figure that the live run called an estimate is called one in its replay, and in that of a copy" {
	make_machine 1 1 1
	add_card 0 amdgpu 0000:43:00.0 active power1_average=9000000
	on_tree -q -i 2.2 -n 1 -o run.pwr
	replay run.pwr -o copy.pwr
	said 'run.pwr says: a device that is in no sum is read once for each sample, so its figures are estimates'
	replay copy.pwr
	said 'copy.pwr says: a device that'
	replay -q copy.pwr
	[[ -z $stderr ]]
}

@test "a recording's notice is said once, and as one line of plain text" {
	recording - >run.pwr
	printf '{"type":"notice","text":%s}\n' '"a\u001b[2J\nb"' 7 '"a\u001b[2J\nb"' >>run.pwr
	replay run.pwr --csv
	said_once says:
	said 'run.pwr says: a [2J b'
}

@test "replay gives the live log byte for byte, across marks, hotplug and a CPU never seen before" {
	small_server
	set_online 0-2
	measure -o run.pwr --by cpu --label 'host=a, "b"' -e all,C10% -- \
		'spend 0 3 1 4; set_times 4 30 10' 'set_online 0,2; spend 0 1 1 1' \
		'set_online 0-3; spend 0 2 1 2' 'set_times 4 50 70; spend 0 5 1 6'
	cells_are cpu '0 1 2 0 1 2 0 1 2 3 0 1 2 3'
	replays_as_logged --by cpu -e all,C10%
	sed -i '0,/"type":"cpus"/{/"type":"cpus"/s/"cpu":3/"cpu":x/}' run.pwr
	replay run.pwr --csv -s Pkg_J --label host=a
	cells_are pkg_j '7 2 - 11'
}

@test "a recording has every CPU and counter, whatever --by and --hide say" {
	small_server
	measure -o run.pwr -S --hide Busy%,power -- \
		'spend 0 3 1 4; set_stat "0 30 0 0 10" "1 0 0 0 9" "2 1 0 0 1" "3 1 0 0 3"'
	replay run.pwr --csv --by cpu -e C6
	cells_are busy_pct '75 0 50 25'
	cells_are pkg_j '3 - 4 -'
	cells_are idle_c6_count '0 0 0 0'
	replay run.pwr --csv -c 2
	cells_are busy_pct 50
	cells_are pkg_j 4
}

@test "what --show and --cpu left out is said to be so, and what they kept is the default" {
	small_server
	measure -o run.pwr -c 2-3 -s C6,PkgWatt -- 'spend 0 3 1 4'
	replays_as_logged
	refused 1 'was not recorded' run.pwr -s Busy%
	refused 2 'CPU 0 is not in the recording' run.pwr -c 0
}

@test "a column is not worked out as if a counter that was not recorded did not exist" {
	small_server
	measure -o run.pwr -- 'spend 0 1 1 1; set_stat "0 30 0 0 10 0 0 0 60"'
	jq -c --slurp '(.[0].counters | map(select(.recorded).name) | index("steal_time")) as $at | .[]
		| del(.check) | if .values then del(.values[$at], .skews_ns[$at])
		elif .counters then .counters[] |= (.recorded = (.recorded and .name != "steal_time"))
		else . end' run.pwr >less.pwr
	refused 1 'stolen time was not recorded' less.pwr -s Busy%
}

@test "added columns replay, with all 64 bits" {
	small_server
	put sys/count 5
	set_msr 0 0x10 1 0x100 0xfedcba9876543211
	measure -o run.pwr -c 0 --by cpu --add /sys/none,Gone --add /sys/count,Count \
		--add msr0x100,raw,Bits -- 'advance sys/count 7'
	cells_are count 7
	printed 0xfedcba9876543211
	replays_as_logged --by cpu
}

@test "the table and the JSON totals replay too, and the command's status is not replay's" {
	small_server
	on_tree -o run.pwr -o live.txt -o live.json -- bash -c 'spend 0 3 1 4; exit 7'
	replay run.pwr -o again.txt -o again.json
	succeeded
	grep -q 'exit status 7' again.txt
	cmp live.txt again.txt
	cmp live.json again.json
}

@test "the time that a command runs on after -n is not taken for lost" {
	small_server
	on_tree -o run.pwr -o "$LOG" -n 1 -i 0.01 -- \
		sh -c 'until grep -q Z, "$LOG"; do sleep 0.01; done'
	replay run.pwr --csv
	# Only the replay's log goes on to the end, and so has columns for that.
	[[ $(head -n 2 <<<"$output" | sed -E 's/(,[^,]*){3}$//') == "$(<"$LOG")" && ${#lines[@]} == 3 && $stderr != *missing\ before* ]]
}

@test "a recording says where and when it was made, and its totals name that host" {
	small_server
	put proc/sys/kernel/hostname $'node\e<7>' proc/sys/kernel/random/boot_id 1b4e-28ba
	local before after
	before=$(python3 -c 'import time; print(time.time_ns(), time.clock_gettime_ns(7), time.monotonic_ns())')
	measure -o run.pwr -o live.json -- 'spend 0 1 1 1'
	after=$(python3 -c 'import time; print(time.time_ns(), time.clock_gettime_ns(7), time.monotonic_ns())')
	"$PWRSTAT" replay -q run.pwr -o again.pwr -o replayed.json -o page.html
	jq -s . live.json replayed.json | jq_holds 'map(.host) == ["node <7>", "node <7>"]'
	grep -qF 'The host was node &#60;7&#62;' page.html
	for file in run.pwr again.pwr; do
		jq -s . $file | jq_holds ".[0].host == \"node <7>\" and .[0].boot_id == \"1b4e-28ba\" and
			([[${before// /,}], (.[1].origin | [.epoch_ns, .boot_ns, .monotonic_ns] | map(tonumber)),
			  [${after// /,}]] | transpose | all(.[0] < .[1] and .[1] < .[2])) and
			((.[1] | (.epoch_ns | tonumber) - (.end_ns | tonumber) - (.origin.epoch_ns | tonumber))
			 | fabs) < 5e7"
	done
	replay "$BATS_TEST_DIRNAME/../version1.pwr" --json
	jq_holds 'has("host") and .host == null' <<<"$output"
}

@test "the parts that copytruncate made give the whole run, and another run's does not join them" {
	small_server
	for name in other run; do
		measure -o $name.pwr -- 'spend 0 1 1 1' 'spend 0 1 1 1' \
			"until ((\$(wc -l <$name.pwr) == 3)); do sleep 0.002; done
			 cp $name.pwr $name.1; truncate -s 0 $name.pwr; spend 0 2 1 2"
	done
	cat run.1 run.pwr | "$PWRSTAT" replay -q - --csv | cmp - "$LOG"
	jq -c 'del(.check) | .argv = []' run.1 other.pwr >wrong.pwr
	refused 1 'line 4 begins a recording that does not continue this one' wrong.pwr
}

@test "the secrets in an old recording's command are not shown" {
	recording - | sed '1s/"phases"/"argv":["pwrstat","--","job","--token=abc"],"command":["job","--token=abc"],&/' >old.pwr
	"$PWRSTAT" replay -q old.pwr -o out.json -o out.html -o out.pwr -o out.txt
	jq_holds '.command == ["job", "--token=***"]' out.json
	run ! grep token=abc out.*
}

@test "after rotation each file stands alone, and joined they give the whole run" {
	small_server
	measure -o run.pwr -- 'spend 0 1 1 1' \
		'mv run.pwr old.pwr; kill -HUP $PPID; until [[ -s run.pwr ]]; do sleep 0.01; done
		 spend 0 2 1 2'
	replay run.pwr --csv
	cells_are pkg_j 4
	cat old.pwr run.pwr | "$PWRSTAT" replay -q - --csv | cmp - "$LOG"
	cat run.pwr old.pwr >wrong.pwr
	refused 1 'line 4 begins a recording that does not continue this one' wrong.pwr
}

@test "a notice from the start of a run is in its recording, and again after rotation" {
	small_server
	on_tree -i 10ms -o run.pwr -- bash -c 'await() { until grep -qs "\"interval\"" run.pwr; do sleep 0.01; done; }
		await; mv run.pwr old.pwr; kill -HUP $PPID; await'
	for file in old.pwr run.pwr; do
		[[ $(grep -c "each row's power is rough" $file) == 1 ]]
		replay $file --csv
		said_once "$file says: energy counters step"
	done
}

@test "-i merges on its grid and at each new phase, and --from, --to and -n cut" {
	recording a a a b b b b >run.pwr
	replay run.pwr --csv -i 2
	cells_are elapsed_s '2 3 4 6 7'
	cells_are pkg_j '30 30 40 110 70'
	cells_are pkg_w '15 30 40 55 70'
	replay run.pwr --csv --from 3 --to 0.1m -i 2s
	cells_are pkg_j '90 60'
	replay run.pwr --csv --from 1970-01-02T00:00:02Z -n 2
	cells_are pkg_j '30 40'
	replay run.pwr -f json --from 5
	jq_holds '.totals.pkg_j == 130 and .start == "1970-01-02T00:00:05.000Z"' <<<"$output"
	replay run.pwr --csv -i 0.1
	cells_are interval_s '1 1 1 1 1 1 1'
	said 'cannot split'
}

@test "a replay can be recorded again, cut and merged" {
	recording - - - - - - >run.pwr
	replay run.pwr --from 2 -i 2 --label cut=yes -o cut.pwr
	replay cut.pwr --csv -s Pkg_J
	cells_are pkg_j '70 110'
	cells_are cut 'yes yes'
	[[ -z $stderr ]]
}

@test "bad spans and operands are named, and no file is touched" {
	recording - - >run.pwr
	echo kept >old.csv
	refused 2 "--from 'soon'" run.pwr --from soon
	refused 2 'must lie after' run.pwr --from 2 --to 1
	refused 1 'no interval in that span; the nearest ends 2.000 s' run.pwr --from 1h -o old.csv
	refused 2 'takes one recording'
	refused 1 'No such file' none.pwr
	mkdir empty && refused 1 'holds no recording' empty
	refused 2 'would overwrite the recording' run.pwr -o ./run.pwr
	[[ $(<old.csv) == kept && $(<run.pwr) == "$(recording - -)" ]]
}

@test "a torn last line costs that line and one warning" {
	recording - - - | head -c -9 >run.pwr
	replay run.pwr --csv -s Pkg_J
	succeeded
	cells_are pkg_j '10 20'
	[[ ${stderr#*: } == 'run.pwr: the last line, 4, is cut short, and is left out' ]]
}

@test "a damaged line is a lost interval, reported by its number" {
	local damage
	for damage in 's/.*/junk/' 's/40/-40/' 's/40/"40"/' 's/40/4e99/' 's/40/40,1/' 's/\[0\]/[]/' \
		's/"2000/"1000/' 's/"length_ns":"1/"length_ns":"0/' 's/"phase"/"offline":[9],&/' \
		's/\[0\]/[-1000000000]/' 's/}$/,"check":"00000000"}/' 's/values/\x00/'; do
		recording a a a | sed "3$damage" >run.pwr
		replay run.pwr --csv
		succeeded
		cells_are pkg_j '10 - 30'
		cells_are elapsed_s '1 2 3'
		said_once 'line 3 is damaged'
	done
	replay run.pwr -f json
	jq_holds '.totals.pkg_j == 40 and .totals.pkg_w == 20 and .complete == false' <<<"$output"
}

@test "time that is lost between two phases is given to neither, and missing lines are noticed" {
	recording a a b b | sed 3d >run.pwr
	replay run.pwr --csv
	cells_are phase 'a (lost) b b'
	said '1.000 s are missing before line 3'
	recording a a | sed '2s/.*/junk/' >run.pwr
	replay run.pwr --csv
	cells_are pkg_j '- 20'
}

@test "CRLF, blank lines, a byte order mark and what later releases add change nothing" {
	small_server
	measure -o plain.pwr -- 'spend 0 1 1 1' 'spend 0 2 1 2'
	{ printf '\xef\xbb\xbf\r\n' && sed 's/$/\r\n \r/' plain.pwr | head -c -5; } >run.pwr
	replay -q run.pwr
	[[ -z $stderr ]]
	replays_as_logged
	jq -c 'del(.check) | .news = [1] | ., {type: "news"}' plain.pwr >run.pwr
	replays_as_logged
}

@test "other files, newer versions, too many CPUs and endless lines are refused with the cause" {
	recording - | sed 's/"version":1/"version":2/' >newer.pwr
	recording - | sed 's/"possible_cpus":1/"possible_cpus":8193/' >many.pwr
	recording - | sed 's/"core":\[0/"core":[5/' >misfit.pwr
	recording - | head -c 99 >torn.pwr
	printf 'time,elapsed_s\n' >log.csv
	refused 1 'version 2, which needs a newer pwrstat' newer.pwr
	refused 1 'more CPUs than the 8192' many.pwr
	refused 1 'does not fit the machine' misfit.pwr
	refused 1 'header is cut short' torn.pwr
	refused 1 'not a pwrstat recording but a log' log.csv
	refused 1 'not a pwrstat recording' /dev/zero
	refused 1 'it is empty' /dev/null
	refused 1 'line 3 is longer than 16 MB' - --csv < <(recording - && tr '\0' x </dev/zero)
	cells_are pkg_j 10
}

@test "a pipe is shown as it arrives, and SIGINT ends it with the totals" {
	local pipe pid
	mkfifo fifo
	exec {pipe}<>fifo
	"$PWRSTAT" replay - -o out.txt <fifo 3>&- &
	pid=$!
	recording - - >&$pipe
	until grep -qs 20.00 out.txt; do ((SECONDS < 60)) && sleep 0.01 || return; done
	kill -INT $pid
	wait $pid
	grep -q 'Totals: 2.000 s in 2 samples' out.txt
}

@test "replay reads nothing of the machine" {
	recording - - >run.pwr
	[[ $(ldd "$PWRSTAT") != *asan* ]] || skip "the sanitizer reads /proc"
	strace -o /dev/null true || skip "strace cannot trace here"
	strace -o calls -e trace=%file,perf_event_open "$PWRSTAT" replay run.pwr -o a.json -o a.html
	grep -q '^open.*"run.pwr"' calls
	[[ $(jq .totals.pkg_j a.json) == [1-9]* ]]
	run ! grep -E 'perf_event_open|"/(sys|dev/cpu|proc/(cpuinfo|stat|interrupts))' calls
}

# From the lab's xeon: 80 W and 140 W in its packages. CPU 5 first comes online in mid-run.
@test "a recording of version 1 still opens" {
	replay "$BATS_TEST_DIRNAME/../version1.pwr" --csv --by package --to 2 --label rack=a
	succeeded
	[[ -z $stderr ]]
	cells_are pkg_w '80~0.4 140~0.7 80~0.4 140~0.7'
	cells_are pkg_temp_c '63 80 63 80'
	has_column switches
	replay "$BATS_TEST_DIRNAME/../version1.pwr" -f json --by cpu
	jq_holds '[.phases[].name] == ["", "a, \"b\"", "=1+1"] and .labels.rack == "a, 1"
		and (.rows | length) == 8 and (.rows[5].bzy_mhz - 3500 | fabs) < 15' <<<"$output"
}

# Both are of a made-up machine whose packages draw 220 W. Of its 3.48 busy CPUs, cc1 has 1.5.
@test "a released recording that is compressed, or is of who, still opens whole" {
	replay "$BATS_TEST_DIRNAME/../compressed.pwr.zst" -f json
	succeeded
	jq_holds '.complete and .samples == 12 and .totals.pkg_j == 12 * 220' <<<"$output"
	replay "$BATS_TEST_DIRNAME/../who.pwr" --csv
	succeeded
	[[ -z $stderr ]]
	cells_are est_w kind=idle '150 150 150'
	cells_are est_w name=cc1 '30.172 30.172 30.172'
	cells_are processes name=cc1 '2 2 2'
}

@test "a counter of a kind or scope that is not known is passed over, and the rest is read" {
	local later='{"name":"ram_energy","variant":"","recorded":true,"kind":"delta","scope":"rack","scale":1,"source":"x"},'
	later+='{"name":"smi","variant":"","recorded":true,"kind":"median","scope":"cpu","scale":1,"source":"x"},'
	recording - - | sed "s/\"counters\":\[/&$later/; s/\"values\":\[/&[1,2,3],[{}],/; s/\"skews_ns\":\[0/&,null,null/" >later.pwr
	replay later.pwr --csv -s Pkg_J,RAM_J
	cells_are pkg_j '10 20'
	cells_are ram_j '- -'
	said 'use a newer pwrstat'
}
