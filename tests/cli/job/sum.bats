#!/usr/bin/env bats
# pwrstat replay DIR/, over made-up recordings.
# shellcheck disable=SC2016,SC2154

load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" && mkdir job
}

# hosts <<<PYTHON: host(INDEX, OF, "LOADS", ...) writes a recording with a sample of 10 s for each
# letter. A host draws 892 W in an "i" and 5952 W in a "w"; a capital also begins that phase.
hosts() {
	PYTHONPATH=$BATS_TEST_DIRNAME/../../bench python3 -Bc "from recordings import *
def host(index, n_hosts, loads, name=None, edit=lambda text: text, server=JobHost(8, 10), **more):
    phase, steps = '', []
    for load in loads:
        phase = {'I': 'idle', 'W': 'work'}.get(load, phase)
        steps.append((phase, server.readings([load in 'wW'] * 8)))
    with open(f'job/{name or index}.pwr', 'w') as out:
        out.write(edit(''.join(server.recording(index, n_hosts, steps, **more))))
$(cat)"
}

replay() {
	run --separate-stderr "$PWRSTAT" replay "$@"
}

holds() {
	jq_holds "def near(\$x): (. / \$x - 1 | fabs) < 1e-6; $1" <<<"$output" >/dev/null ||
		complain "not true: $1"
}

@test "joules add up, the time runs to the last end, and the peak is that of the sum" {
	hosts <<<'host(0, 2, "wii"); host(1, 2, "iwi", late_s=10)'
	replay job --co2 350
	[[ ${lines[0]} == '42.98 Wh in 40.0 s on 2 hosts: 3.87 kW on average, 6.84 kW at the peak.' ]]
	[[ ${lines[1]} == 'GPUs 93%, processors 6%, memory 1%; not measured at the wall. 15.0 g CO2e'* ]]
	replay job/0.pwr job/1.pwr --json --price 2
	holds '.complete and .hosts == 2 and .elapsed_s == 40 and .peak_w == 6844 and .exit_status == 0'
	holds '.totals | .total_j == 154720 and .dgpu_j == 144000 and (.cost | near(154720 / 1.8e6))'
	holds '[.rows[] | .host, .total_j, .elapsed_s] == ["node0000", 77360, 30, "node0001", 77360, 30]'
}

@test "a notice of the hosts is a note of the job, once, and hides no other" {
	hosts <<-'EOF'
		said = lambda text: text.replace('\n', '\n{"type":"notice","text":"gpu0 is an estimate"}\n', 1)
		host(0, 3, "w"); host(1, 3, "w", edit=said); host(2, 3, "w", edit=said, late_s=100)
	EOF
	replay job --json
	holds '.notes | length == 2 and .[0] == "At least on node0001: gpu0 is an estimate."'
}

@test "a log's rows add up, for the job and for each host" {
	hosts <<<'host(0, 2, "wi"); host(1, 2, "iw", late_s=5)'
	replay job --csv --label site=a
	cells_are total_j '63980 43140 29760'
	cells_are interval_s '10 10 5'
	cells_are hosts '1.5 2 1'
	cells_are site 'a a a'
	replay job --csv -i 20
	cells_are total_j '107120 29760'
	replay job --csv --by host
	cells_are total_w host=node0001 '892 5952'
	cells_are elapsed_s host=node0001 '15 25'
	replay job -f jsonl --by host --totals --label site=a
	holds '.site == "a" and .total_j == 68440'
	[[ ${#lines[@]} == 2 ]]
}

@test "phases add up by name, and a host without marks follows the first that has some" {
	hosts <<<'host(0, 3, "IWw"); host(1, 3, "IiW"); host(2, 3, "www", late_s=5)'
	replay job --totals --csv
	cells_are phase 'idle work'
	cells_are total_j "$((3 * 8920 + 29760)) $((5 * 59520 + 29760))"
	cells_are interval_s '20 25'
	replay job
	printed 'is an estimate'
}

@test "a missing, killed or empty host is named, and the rest is still added" {
	hosts <<<'host(0, 5, "ww"); host(1, 5, "w", ends=False); host(3, 5, "", ends=False)'
	touch job/node0004.pwr
	replay job
	succeeded
	printed 'Incomplete: 49.60 Wh in 20.0 s on 2 hosts'
	printed 'node0002 and node0004: missing, with 8 of the 20 ranks.'
	printed 'node0001 and node0003: the recording has no end'
	printed 'node0004: it is empty'
	replay job --json
	holds '.complete == false and .missing == ["node0002", "node0004"] and .exit_status == null'
	replay job --csv
	said 'only a part of the job'
	said node0002
}

@test "a damaged line leaves its row empty, and the total is a part" {
	hosts <<<'host(0, 2, "www"); host(1, 2, "www")'
	sed -i '3s/values/v"/' job/1.pwr
	replay job --csv
	cells_are total_j '119040 - 119040'
	replay job --json
	holds '(.complete | not) and .totals.total_j == 297600 and .totals.total_w == null'
	holds '.caveat | startswith("node0001: line 3 is damaged")'
}

@test "a host with other parts is added and named; one with a wall meter is left out" {
	hosts <<-'PYTHON'
		class Plain(JobHost):
		    counts = lambda self, load: Server.counts(self, load)
		    units = Server.units
		host(0, 4, "w"); host(1, 4, "w"); host(2, 4, "w", server=Plain(8, 10))
		host(3, 4, "w", edit=lambda text: text.replace('"kind":"gpu"', '"kind":"meter","role":"bmc"')
		     .replace('"covers_cpus":false', '"covers_cpus":true').replace('dgpu":true', 'dgpu":false'))
	PYTHON
	replay job --json
	holds '(.complete | not) and .hosts == 3 and .totals.total_j == 2 * 59520 + 3520'
	holds '.totals.dgpu_j == 112000 and .rows[3].total_j == 56000'
	printed 'node0002: unlike the others: its total is the sum of the packages and the memory.'
	printed 'node0003: unlike the others, and left out'
}

@test "a node that is there twice is refused, also under another name" {
	hosts <<<'host(0, 1, "ww")'
	cp job/0.pwr job/copy.pwr
	replay job -o out.json
	exited 1
	said 'node0000 is there twice: job/0.pwr and job/copy.pwr'
	[[ ! -e out.json ]]
	hosts <<<'host(0, 1, "ww", "copy", lambda text: text.replace("node0000", "pod"), late_s=5, allocation="8")'
	replay job
	exited 1
	said 'is there twice'
}

@test "two machines that share a name are two hosts" {
	hosts <<<'for i in 0, 1: host(i, 2, "w", edit=lambda text: text.replace("node0001", "node0000"))'
	replay job --json
	holds '.complete and .hosts == 2 and .totals.total_j == 119040'
}

@test "steps that share a node count it once, and a pause between runs is no time" {
	hosts <<-'PYTHON'
		host(0, 1, "ww"); host(0, 1, "ww", "b", late_s=15, step="1")
		host(0, 1, "i", "c", late_s=3600, restarts=1)
	PYTHON
	replay job --json
	holds '.complete and .elapsed_s == 45 and .totals.total_j == 35 * 5952 + 8920'
	holds '[.runs[].run] == ["7.0", "7.1", "7.0"] and [.runs[].total_w] == [5952, 5952, 892]'
	replay job
	printed 'on 1 host, over 3 runs'
	replay job --csv
	cells_are interval_s '10 10 10 5 10'
	replay job --from 1h --json
	holds '.complete and .totals.total_j == 8920'
	replay job --to 5 --json
	holds '(.complete | not) and .totals.total_j == 29760'
}

@test "steps that share a node but not its GPUs are a part" {
	hosts <<-'PYTHON'
		host(0, 1, "ww")
		host(0, 1, "ww", "b", lambda text: text.replace("0:1b", "0:9b"), late_s=5, step="1")
	PYTHON
	replay job --json
	holds '(.complete | not) and (.caveat | contains("different GPUs"))'
}

@test "a phase lasts through each run, also when a requeued job gets other hosts" {
	hosts <<<'host(0, 1, "Ww"); host(1, 1, "Ww", late_s=100, restarts=1)'
	replay job --json
	holds '.phases[0] | .elapsed_s == 40 and .totals.total_w == 5952'
}

@test "recordings that were made apart have no time between them" {
	hosts <<<'for i in 0, 1: host(i, 1, "w", late_s=1000 * i, edit=lambda text: text.replace("job", "x"))'
	replay job --json
	holds '.elapsed_s == 20 and (.runs[0] | .elapsed_s == 20 and .total_w == 5952)'
}

@test "compare does not take a run and its rerun for one run" {
	hosts <<<'host(0, 1, "w")'
	cp -r job old
	hosts <<<'host(0, 1, "w", "step", late_s=50, step="1")'
	run --separate-stderr "$PWRSTAT" compare old job
	succeeded
	hosts <<<'host(0, 1, "w", "rerun", late_s=100, allocation="8")'
	run --separate-stderr "$PWRSTAT" compare old job
	exited 1
	said 'job holds 3 separate runs'
}

@test "a job whose energy was all lost has no answer, and fails" {
	hosts <<<'host(0, 1, "w", edit=lambda text: text.replace("values", "v"))'
	replay job
	exited 1
	said 'nothing to add up. node0000: line 2 is damaged'
}

@test "long names of hosts can be told apart in a page" {
	hosts <<<'for i in 0, 1: host(i, 2, "w", edit=lambda text: text.replace("node0", "the-cluster-node0"))'
	replay job -f html
	printed '</i>the-cluster-node0001 <small>'
	printed '>ter-node0001</text>'
}

@test "a phase that lacks a host whose energy came in steps is not complete" {
	hosts <<-'PYTHON'
		def in_steps(text):
		    header, *records = map(json.loads, text.splitlines())
		    header["counters"][0]["step_ns"] = 5 * NS_PER_S
		    for values in (record["values"] for record in records[:-1]):
		        values[0] = [{"state": "whole", "value": rise, "steps": [
		            *[rise / 2, 5, 0] * 5, *[0] * 6, 10, 0, 5, 0, 0]} for rise in values[0]]
		    return "".join(map(line, [header, *records]))
		host(0, 2, "IiWw"); host(1, 2, "iiww", edit=in_steps)
	PYTHON
	replay job --json
	holds '.complete and (.totals.total_j | near(4 * (8920 + 59520)))'
	holds '[.phases[].complete] == [false, false]'
	holds '.peak_w == null and .rows[1].peak_w == null'
}

@test "a host is missed in each run of a launcher that names none" {
	hosts <<-'PYTHON'
		for late_s in 0, 100:
		    host(0, 2, "w", f"a{late_s}", late_s=late_s, step=None, nodes=None)
	PYTHON
	replay job
	printed 'One host or more: missing, with 4 of the 8 ranks.'
}

@test "a date that is stepped moves nothing, and a clock that is far off is noted" {
	hosts <<-'PYTHON'
		host(0, 2, "ww", edit=lambda text: text.replace("1900000020", "1900009999"))
		host(1, 2, "ww", late_s=3600)
	PYTHON
	replay job --json
	holds '.totals.total_j == 238080 and .rows[0].elapsed_s == 20'
	printed 'node0001 began 3600 s after the first host'
}

@test "a host's name stays text in a page and in a log" {
	hosts <<<'for i in range(9): host(i, 9, "w", edit=lambda text: text.replace("node", "=<i>'"'"'"))'
	replay job -f html
	never_printed '=<i>'
	printed '=&#60;i&#62;&#39;0008'
	replay job --csv --by host
	printed ",'=<i>'0008,"
}

@test "recordings of earlier releases, and compressed ones, are added too" {
	cp "$BATS_TEST_DIRNAME/../version1.pwr" job/old.pwr
	replay job/old.pwr --json
	joules=$(jq '.totals | .pkg_j + (.ram_j // 0)' <<<"$output")
	zstd -q --rm job/old.pwr
	replay job --json
	holds ".rows[0].host == \"old\" and (.rows[0] | .pkg_j + (.ram_j // 0) | near($joules))"
}

@test "compare takes two folders, and gives no ratio of a part as if it were whole" {
	hosts <<<'host(0, 2, "IW"); host(1, 2, "iw")'
	mv job old && mkdir job
	hosts <<<'host(0, 2, "IWw"); host(1, 2, "iww")'
	run --separate-stderr "$PWRSTAT" compare old/ job/
	succeeded
	printed 136880.00
	printed 255920.00
	printed work
	rm job/1.pwr
	run --separate-stderr "$PWRSTAT" compare old job --fail-if 'total_j>+3%'
	exited 1
	printed 'the result is incomplete'
	run --separate-stderr "$PWRSTAT" compare old "$(mktemp -dp .)"
	exited 1
	said 'holds no recording'
}

@test "a reader that leaves early is no failure" {
	hosts <<<'host(0, 1, "w" * 9000)'
	run --separate-stderr bash -o pipefail -c '"$0" replay job --csv | head -n 1' "$PWRSTAT"
	succeeded
	[[ ! $stderr ]]
}

@test "what a sum cannot do is refused with the cause" {
	replay job
	exited 1
	said 'job holds no recording'
	replay job nowhere
	exited 1
	hosts <<<'host(0, 1, "w")'
	for option in --by=cpu --who --phase=a --show=Busy% --format=prom --format=trace --from=soon; do
		replay job "$option"
		exited 2
	done
	cp job/0.pwr saved
	replay saved --by host -o saved
	exited 2
	cmp job/0.pwr saved
	replay job --from 1h
	exited 1
	said 'nothing in that span'
}
