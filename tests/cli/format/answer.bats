#!/usr/bin/env bats
# The answer that opens the totals, and the figures of --co2, --price and --pue.
# shellcheck disable=SC2154

load ../helpers

# day.pwr: two packages and eight GPUs idle for 10 h, and then work for 20 h. Idle, they draw 80 W,
# their memory 12 W and the GPUs 800 W; at work 300 W, 52 W and 5600 W. That is 127.96 kWh.
setup_file() {
	cd "$BATS_FILE_TMPDIR" && PYTHONPATH=$BATS_TEST_DIRNAME/../../bench python3 -B - <<-'PYTHON'
		import json
		from recordings import EPOCH_NS, GpuServer, line
		server, end_ns = GpuServer(8, 3600), 30 * 3600 * 10**9
		with open("day.pwr", "w") as out:
		    out.write(line(json.loads(server.header(phases=True)) | {"command": ["./train"]}))
		    for hour in range(30):
		        out.write(server.interval(hour, server.readings([hour >= 10] * 8),
		                                  "work" if hour >= 10 else "idle"))
		    out.write(line({"type": "end", "epoch_ns": str(EPOCH_NS + end_ns),
		                    "end_ns": str(end_ns), "own_cpu_ns": "0", "exit_status": 0}))
	PYTHON
}

setup() {
	cd "$BATS_TEST_TMPDIR" && cp "$BATS_FILE_TMPDIR/day.pwr" .
}

replay() {
	run --separate-stderr "$PWRSTAT" replay "$@"
}

holds() {
	jq_holds "def near(\$x): (. / \$x - 1 | fabs) < 1e-6; $1" <<<"$output" >/dev/null ||
		complain "not true: $1"
}

@test "a long run's totals open with its kWh, and a command's detail is short" {
	replay day.pwr --totals
	[[ ${lines[0]} == '128.0 kWh in 30 h 00 min: 4.27 kW on average, 5.95 kW at the peak.' ]]
	[[ ${lines[1]} == 'GPUs 94%, processors 5%, memory 1%; not measured at the wall.' ]]
	printed Total_kWh
	printed ' 127.960 '
	never_printed 'The top'
	never_printed Pkg%pc6
	never_printed CO2
	replay day.pwr --totals --by cpu -J
	printed Pkg%pc6
	printed ' 460656000.00 '
	for format in markdown html; do
		replay day.pwr -f $format
		printed '128.0 kWh in 30 h 00 min'
		printed Dev_kWh
	done
}

@test "the unit suits the size" {
	replay day.pwr --totals --phase idle --show PkgWatt
	[[ ${lines[0]} == 'Incomplete: 800.0 Wh in 10 h 00 min: 80.0 W on average, 80.0 W at the peak.' ]]
	[[ ${lines[1]} == 'Processors only; not measured at the wall.' ]]
}

@test "the factors reach the totals and each phase, and leave the energy alone" {
	replay day.pwr --json --co2 350 --price 0.25 --pue 1.5
	holds '.totals | (.total_j | near(127.96 * 3.6e6)) and (.facility_j | near(191.94 * 3.6e6))
		and (.co2_g | near(191.94 * 350)) and (.cost | near(191.94 / 4))'
	holds '.phases[0].totals | (.co2_g | near(8.92 * 1.5 * 350)) and (.cost | near(8.92 * 1.5 / 4))'
	holds '.factors == {pue: 1.5, co2_g_per_kwh: 350, price_per_kwh: 0.25, lower_bound: true}'
	replay day.pwr --totals --co2 350 --price 0.25
	printed '44.8 kg CO2e at 350 g/kWh, a cost of 31.99 at 0.25 per kWh, as a lower bound.'
	grep -E '^idle +36000\.000 +3122 +2\.23 ' <<<"$output"
	replay day.pwr --totals --csv --co2 100 --show Busy%
	cells_are co2_g '892 11904'
	replay day.pwr --json
	holds '(.totals | has("co2_g") or has("cost")) or has("factors") | not'
}

@test "a wall meter's figure is no lower bound, and what it adds to the parts is the rest" {
	make_machine 1 1 1
	add_zone 0 package-0
	put meter 0
	on_tree --co2 0 --add /meter,joules -- bash -c 'spend 0 10; put meter 40; sleep 0.5'
	said '40.00 J in '
	said 'Processors 25%, the rest 75%; measured at the wall. 0 g CO2e at 0 g/kWh.'
}

@test "without energy there are no emissions, and the cause is given" {
	make_machine 1 1 1
	on_tree --co2 350 -o run.json -- true
	succeeded
	said 'no energy is measured'
	jq_holds '.totals | has("co2_g") and .co2_g == null' run.json
}

@test "a log with a factor is continued only with that factor" {
	make_machine 1 1 1
	add_zone 0 package-0
	for joules in 36 72; do
		on_tree --price 1000 --append -o "$LOG" -- bash -c "spend 0 $joules"
	done
	output=$(<"$LOG") && cells_are cost '0.01 0.02'
	on_tree --append -o "$LOG" -- true
	exited 1
	said '--price'
	on_tree --price 1 --co2 1 --append -o "$LOG" -- true
	exited 1
	said 'no column co2_g'
}

@test "a factor that cannot be one is refused" {
	for bad in --co2=-1 --co2=350g --price=0,25 --price=nan --pue=0.9; do
		replay day.pwr "$bad"
		exited 2
		said "'${bad#*=}'"
	done
	replay day.pwr --price 1 --label cost=high
	exited 2
	said "label 'cost'"
}

@test "the machine's total stands under no package in a report" {
	replay day.pwr -o day.md
	grep -E '^\| TotalWatt \| 4265\.33 \|  \|  \| W' day.md
}
