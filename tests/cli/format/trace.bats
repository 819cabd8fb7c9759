#!/usr/bin/env bats
# -o run.trace and --trace-with. integration/test_trace.py opens them in Perfetto.
# shellcheck disable=SC2154,SC2016

load ../helpers

# run.pwr: four seconds at 80, 300, 300 and 80 W. They begin at 1900000000 s of the date, 500 s of
# the monotonic clock and 700 s of the boot clock.
setup() {
	cd "$BATS_TEST_TMPDIR" && PYTHONPATH=$BATS_TEST_DIRNAME/../../bench python3 -B - <<-'PYTHON'
		import json
		from recordings import EPOCH_NS, GpuServer, line
		server = GpuServer(8)
		origin = {"epoch_ns": str(EPOCH_NS), "monotonic_ns": "500000000000", "boot_ns": "700000000000"}
		with open("run.pwr", "w") as out:
		    out.write(line(json.loads(server.header(phases=True)) | {"origin": origin}))
		    for second, phase in enumerate(["", 'a "b"', 'a "b"', "c"]):
		        out.write(server.interval(second, server.readings([second in (1, 2)] * 8), phase))
	PYTHON
}

trace() {
	run --separate-stderr "$PWRSTAT" replay run.pwr -q -f trace "$@"
}

holds() {
	jq_holds 'def events: .traceEvents? // .;
		def track($name): [events[] | select(.name == $name) | .ts, .dur // .args[]?]; '"$1" \
		<<<"$output" >/dev/null || complain "not true: $1"
}

@test "each value stands at its interval's start, and each phase is a slice" {
	trace
	holds 'track("PkgWatt") == [0, 80, 1e6, 300, 2e6, 300, 3e6, 80]'
	holds 'track("gpu7 DevWatt")[3] == 700 and track("gpu0 DevMHz")[1] == 1200'
	holds 'track("a \"b\"") == [1e6, 3e6] and track("(start)") == [0, 1e6]'
	holds 'track("Busy%") == []'
	trace --show Busy%
	holds 'track("Busy%")[3] == 100 and track("PkgWatt") == []'
}

@test "time that was lost or left out is a slice, and has no value" {
	trace --show PkgWatt --phase '(start)' --phase c
	holds 'track("PkgWatt") == [0, 80, 3e6, 80] and track("not measured") == [1e6, 3e6]'
	sed -i 3d run.pwr
	trace --show PkgWatt
	holds 'track("PkgWatt") == [0, 80, 2e6, 300, 3e6, 80] and track("not measured") == [1e6, 2e6]'
}

@test "the tracks join another trace on its clock, to the nanosecond and under a pid of their own" {
	echo '{"traceEvents": [{"name": "op", "pid": 4194304, "ts": 7000001000, "dur": 5}],
		"baseTimeNanoseconds": 1899992999999999999}' >other.json
	trace --trace-with other.json
	succeeded
	printed '"ts":7001000000.001,'
	holds 'track("op") == [7000001000, 5] and ([events[].pid] | unique) == [4194304, 4194305]'
	for start in 1900000000000000 500000000 700000000; do
		echo "[{\"name\": \"op\", \"ts\": $((start + 9)), \"dur\": 5}," | zstd >other.json
		trace --trace-with other.json
		holds "track(\"PkgWatt\")[2] == $start + 1e6 and track(\"op\")[1] == 5"
	done
}

@test "a trace that cannot be used is named, and the run's own tracks are not lost" {
	echo '[{"ts": 1}]' >elsewhen
	echo '{"traceEvents": [{"ts": 500000000}' >short
	gzip <elsewhen >packed
	for fault in 'elsewhen:none of its events' 'short:cut short' packed:gunzip 'absent:No such'; do
		trace --trace-with "${fault%:*}"
		exited 1
		said "${fault#*:}"
		holds 'track("PkgWatt")[2] == 1e6'
	done
}

@test "a command is sampled without -i, and may itself write the other trace" {
	make_machine 1 1 1
	add_zone 0 package-0
	on_tree -o run.trace --trace-with other.json -- \
		bash -c 'spend 0 1; sleep 0.5; echo "[{\"ts\": ${EPOCHREALTIME/[.,]/}}]" >other.json'
	succeeded
	output=$(<run.trace) && holds 'track("PkgWatt") | .[0] > 1e15'
	on_tree -o run.trace -o run.csv -- sleep 0.5
	(($(wc -l <run.csv) > 3))
}

@test "--trace-with needs a trace to write, and that must be another file" {
	run -2 "$PWRSTAT" replay run.pwr --trace-with other.json
	echo '[]' >a.trace
	run -2 "$PWRSTAT" replay run.pwr --trace-with a.trace -o ./a.trace
	[[ $(<a.trace) == '[]' ]]
}
