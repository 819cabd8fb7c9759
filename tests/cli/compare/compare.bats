#!/usr/bin/env bats
# pwrstat compare, on files that bench and plain runs have saved, and on logs made by arithmetic.
# shellcheck disable=SC2016,SC2030,SC2031

load ../bench/helpers

setup() {
	make_spender
}

compare() {
	run --separate-stderr "$PWRSTAT" compare "$@"
}

# log PHASE:WATTS...: 20 samples of half a second each, a watt above and below by turns.
log() {
	awk 'BEGIN {
		print "time,elapsed_s,interval_s,phase,pkg_w,pkg_j"
		for (i = 1; i < ARGC; i++)
			for (j = split(ARGV[i], part, ":") - 2; j < 20; j++) {
				watts = part[2] + (j % 2 ? 1 : -1)
				printf "2030-01-01T00:00:00Z,%.6f,0.500000,%s,%.3f,%.6f\n", ++n / 2, part[1], watts, watts / 2
			}
	}' "$@"
}

@test "compare holds benchmarks against each other, in each of their formats" {
	on_tree bench -r 3 -o a.json -o a.csv --export-json a.hf './use 9 10 11'
	on_tree bench -r 3 -o b.json -o b.csv --export-json b.hf './use 14 15 16'
	for files in 'a.json b.json' 'a.csv b.hf' 'a.hf b.csv'; do
		# shellcheck disable=SC2086
		compare $files --fail-if 'pkg_j>+3%'
		exited 3
		ends_with "'${files#* }' uses 50% more energy than '${files% *}' (Pkg_J ratio 1.50, 95% interval 1.23 to 1.86)."
	done
}

@test "compare matches commands by name, and a gate does not pass over one that is gone" {
	on_tree bench -r 2 -o a.json -n x -n y -n z './use 10' './use 20' './use 5'
	on_tree bench -r 2 -o b.json -n y -n x './use 30' './use 10'
	compare a.json b.json -o out.json --fail-if 'pkg_j>+90%'
	exited 1
	said "b.json: it lacks 'z'"
	holds '[.parts[] | [.name, (compared("pkg_j").ratio)]] == [["x", 1], ["y", 1.5], ["z", null]]'
	said "In 'y', 'b.json' uses 50% more energy"
	compare a.json
	printed "'z' uses 50% less energy than the next best, 'x'"
}

@test "compare lists what differs between the machines, and only that" {
	set_cpufreq '0 1' scaling_governor=powersave scaling_driver=intel_pstate
	set_limit 0 150
	on_tree bench -r 1 -o a.json --label commit=1a true
	set_cpufreq '0 1' scaling_governor=performance
	set_limit 0 95 150
	on_tree -o b.pwr --label commit=2b -- true
	compare a.json b.pwr -o out.json
	holds '[.differences[] | [.name] + .values] == [["Governor", "powersave", "performance"],
		["Power limits, W", "150", "95, 150"], ["Label commit", "1a", "2b"]]'
	said 'What differs'
}

@test "compare gives no verdict on one total, and its gate cannot pass" {
	on_tree -o a.json -- ./use 10
	on_tree -o b.json -- ./use 5
	compare a.json b.json --fail-if 'pkg_j>+3%'
	exited 4
	ends_with "There is no verdict on energy between 'b.json' and 'a.json': only one total of each run (Total_J ratio 0.50)."
	compare a.json b.json --fail-if 'ram_j>+3%'
	exited 1
}

@test "compare judges the power of logs phase by phase" {
	log idle:10 build:100 >a.csv
	log idle:10 build:120 >b.csv
	compare a.csv b.csv -o out.json -o out.csv --fail-if 'pkg_w>+15%'
	exited 3
	holds '[.parts[] | [.name, (compared("pkg_w") | (.ratio * 110 | round), .significant)]] ==
		[[null, 130, true], ["idle", 110, false], ["build", 132, true]]'
	holds '[.parts[].results[1].mean.pkg_j] == [1300, 100, 1200]'
	holds 'all(.parts[] | compared("pkg_j"); .ci95 == null)'
	said "Gate pkg_w>+15% failed: 'b.csv' draws 18% more power"
	output=$(<out.csv)
	cells_are ratio part=build key=pkg_w 1.2
}

@test "compare takes the runs of an appended log as measurements" {
	for joules in 9 10 11; do
		on_tree --append -o a.csv -- ./use "$joules"
		on_tree --append -o b.jsonl -- ./use $((joules + 5))
	done
	compare a.csv b.jsonl
	printed '(Total_J ratio 1.50, 95% interval 1.23 to 1.86).'
}

@test "compare reads a released recording as its logs give it, by package too" {
	recording=$BATS_TEST_DIRNAME/../version1.pwr
	"$PWRSTAT" replay "$recording" -q --show power -o system.jsonl
	"$PWRSTAT" replay "$recording" -q --show power --by cpu -o cpu.csv
	compare "$recording" system.jsonl cpu.csv -o out.json
	succeeded
	holds '[.parts[0].results[].mean.pkg_w] | max - min < 0.01 and max > 200'
	holds '[.parts[0].results[].mean.elapsed_s * 1000 | round] == [8588, 8588, 8588]'
}

@test "compare does not pass a total with a gap off as the whole" {
	log :100 >a.csv
	sed '5s/,[0-9.]*,[0-9.]*$/,,/' a.csv >b.csv
	compare a.csv b.csv -o out.json
	holds '.parts[0].results[1].mean | .pkg_j == null and (.pkg_w | round) == 100'
	said 'Pkg_J is missing in some samples'
}

# by_package 'WATTS WATTS'...: a second for each argument. "-" is an empty cell, and "x" no row.
by_package() {
	printf '%s\n' "$@" | awk 'BEGIN { print "elapsed_s,interval_s,package,pkg_w,pkg_j" }
		{ for (i = 1; i <= NF; i++) if ($i != "x") print NR ",1," i - 1 "," $i "," $i }'
}

@test "compare refuses a log that --top has cut, even if the same row always leads" {
	recording=$BATS_TEST_DIRNAME/../version1.pwr
	"$PWRSTAT" replay "$recording" -q --by package --sort Package --top 1 -o cut.csv -o cut.jsonl
	jq_holds -s 'all(.rows_left_out == 1)' cut.jsonl
	for log in cut.csv cut.jsonl; do
		compare $log $log
		exited 1
		said '--top has left rows out'
	done
	"$PWRSTAT" replay "$recording" -q --by package --sort Package --top 2 -o whole.csv
	compare "$recording" whole.csv -o out.json
	holds '[.parts[0].results[].mean.pkg_w] | max - min < 0.01 and max > 200'
}

@test "--append goes on counting the rows that --top leaves out" {
	on_tree --by cpu --top 1 -o log.csv -- true
	on_tree --append -o log.csv -- true
	output=$(<log.csv)
	cells_are rows_left_out '1 0 0'
}

@test "compare refuses a log whose rows take turns, and files of different packages" {
	by_package '50 x' 'x 60' '50 x' >turns.csv
	compare turns.csv turns.csv
	exited 1
	said 'no sample has all of its 2 different rows'
	by_package '50 40' >both.csv
	by_package '50 x' >one.csv
	"$PWRSTAT" replay "$BATS_TEST_DIRNAME/../version1.pwr" -q --cpu package0 -o one.pwr
	for part in one.csv one.pwr; do
		compare both.csv $part
		exited 1
		said "$part lacks package 1, which both.csv has"
	done
}

@test "compare leaves out the samples that lack a package, wherever they are" {
	for _ in {1..19}; do whole+=('50 40'); done
	by_package '50 x' "${whole[@]}" >first.csv
	by_package "${whole[@]}" '50 -' >last.csv
	by_package '50 x' '50 x' '50 40' >most.csv
	by_package '50 -' '50 -' >all.csv
	compare first.csv last.csv most.csv all.csv -o out.json --fail-if 'pkg_w>+3%'
	exited 1
	holds '[.parts[0].results[].mean | [.pkg_w, .pkg_j]] == [[90, null], [90, null], [null, null], [null, null]]'
	said 'all.csv: PkgWatt is left out of the samples that have it for only a part'
	said 'most.csv: PkgWatt is missing for over a tenth of a run'
}

@test "compare reads a log that a spreadsheet has saved" {
	log 'one phase:1500' >a.csv
	{ printf '\xef\xbb\xbfMy run;;\r\n\r\n' && sed 's/,/;/g; s/\./,/g; 1s/.*/\U&/; s/$/;\r/' a.csv; } >german.csv
	awk -F, -v OFS='\t' '{ print $6, " " $5, "\"" $4 "\"", $3, $2; print "" }' a.csv >tabs.txt
	sed -E 's/([0-9]+)\.([0-9]+)/"\1,\2"/g' a.csv | head -c -1 >quoted.csv
	compare a.csv german.csv tabs.txt quoted.csv -o out.json
	holds '[.parts[].results[].mean] | length == 8 and all(. == {elapsed_s: 10, pkg_w: 1500, pkg_j: 15000})'
}

@test "compare names the cause when it cannot read a file" {
	log :1500 >a.csv
	while IFS='|' read -r maker message; do
		eval "$maker" <a.csv >bad
		compare a.csv bad
		exited 1
		said "$message"
	done <<-'CASES'
		sed '3s/1501.000/"1,501.000"/'|line 3: pkg_w is '1,501.000'
		sed '3s/1501.000/1501 W/'|line 3: pkg_w is '1501 W', which is not a plain number
		sed '3{h;d};5G'|line 5: the rows are out of order
		sed '$aTotal,105,10,,30000,15000'|line 22: it has no time
		sed '3s/,0.500000,/,,/'|line 3: it lacks elapsed_s or interval_s
		sed '4s/,,/,",/'|line 4: a quote is left open
		printf 'elapsed_s;interval_s;pkg_w\n1;1;1,234\n'|decimals or thousands
		cut -d, -f1,2,5|lacks interval_s
		sed '1s/pkg_w/wakeups_per_s/'|its rows are those of who
		printf '[\n{"elapsed_s":1,"wakeups_per_s":9}\n]\n'|its rows are those of who
		echo '[{"a": 1}]'|neither bench's results nor totals
		head -1|holds no run or sample
		iconv -t UTF-16|UTF-16
		printf 'PK\3\4'|save it as CSV
		echo '{"results": [{}]}'|lacks its name
		echo '{"totals": '|line 2
		true|is empty
	CASES
}

@test "compare does not overwrite what it compares" {
	log :10 >a.csv
	compare a.csv a.csv -o a.csv
	exited 2
	cmp a.csv <(log :10)
}

@test "compare reads compressed files, and says when a recording is cut short" {
	recording=$BATS_TEST_DIRNAME/../version1.pwr
	"$PWRSTAT" replay "$recording" -q -o a.csv.zst -o a.pwr.zst
	head -n 4 "$recording" >cut.pwr
	compare a.csv.zst a.pwr.zst cut.pwr -o out.json
	holds '[.parts[0].results[].mean.elapsed_s * 1000 | round][:2] == [8588, 8588]'
	holds 'any(.warnings[]; startswith("cut.pwr: ") and (contains("lacks") | not))'
}

# runs JOULES...: a benchmark's CSV.
runs() {
	echo name,number,elapsed_s,pkg_j,instructions
	for joules; do echo "job,1,1,$joules,${joules/./}"; done
}

@test "compare allows for the drift between sittings, says so, and lets the user set it" {
	runs 100.0 100.1 99.9 100.0 >a.csv
	runs 101.5 101.6 101.4 101.5 >b.csv
	compare a.csv b.csv -o out.json
	said 'The intervals allow for 2% of drift between separate sittings'
	# The runs alone give 0.14% either way, so it is 1.015 times or over exp(hypot(0.0014, 0.02)).
	holds '.drift_pct == 2 and (.parts[0] | compared("pkg_j") | .ci95 | map(. * 1e3 | round)) == [995, 1036]'
	holds '.parts[0] | compared("instructions").significant'
	compare a.csv b.csv --drift 0%
	printed 'uses 1.5% more energy'
	compare a.csv b.csv --fail-if 'pkg_j>+3%'
	exited 4
	printed 'more runs will not decide it; run both commands in one pwrstat bench'
	compare a.csv a.csv --fail-if 'pkg_j>+3%'
	succeeded
	{ cat a.csv && sed '1d; s/job,1/other,2/' b.csv; } >interleaved.csv
	compare interleaved.csv
	printed 'uses 1.5% more energy'
	compare a.csv b.csv --drift 2
	exited 2
}

@test "two logs get an interval, however short or wild" {
	printf 'elapsed_s,interval_s,pkg_w\n1,1,10\n2,1,90\n' >a.csv
	printf 'elapsed_s,interval_s,pkg_w\n1,1,95\n2,1,5\n3,1,50\n' >b.csv
	compare a.csv b.csv -o out.json --fail-if 'pkg_w>+3%'
	exited 4
	holds '.parts[0] | compared("pkg_w") | .ci95[0] < 0.5 and .ci95[1] > 2'
	said 'To decide it, measure several runs of each with pwrstat bench'
}

@test "the gate judges the time before the first mark, new phases and the whole" {
	log :50 a:50 b:200 >old.csv
	while IFS='|' read -r phases expected message; do
		# shellcheck disable=SC2086
		log $phases >new.csv
		compare old.csv new.csv --fail-if 'pkg_w>+3%'
		exited "$expected"
		printed "$message"
	done <<-'CASES'
		:50 a:50 b:200|0|passed
		:58 a:42 b:200|3|failed: in '(start)', 'new.csv' draws 16% more power
		a:50 b:200|1|in '(start)', pkg_w was not measured for 'new.csv'
		:50 a:50 new:100 b:200|1|in 'new', pkg_w was not measured for 'old.csv'
		:50 a:50 b:200 b:200 b:200|4|cannot be ruled out for 'new.csv' (PkgWatt ratio 1.40
	CASES
}

@test "a moment before the first mark does not hold the gate up" {
	log a:50 | awk -F, -v OFS=, 'NR == 2 { print $1, 0.01, 0.01, "", 70, 0.7 } NR > 1 { $2 += 0.01 } 1' >a.csv
	compare a.csv a.csv -o out.json --fail-if 'pkg_w>+3%'
	succeeded
	holds '[.parts[].name] == [null, "a"]'
}

@test "a log with rows cut out or repeated is an error, and no saving" {
	log :50 >a.csv
	for edit in 5,9d 5d 2,9d 5p; do
		sed $edit a.csv >b.csv
		compare a.csv b.csv --fail-if 'pkg_w>+3%'
		exited 1
		printed "not checked: 'b.csv' cannot be judged: rows are missing"
		compare b.csv a.csv
		exited 1
	done
	sed 2,5d a.csv >b.csv
	compare b.csv b.csv --fail-if 'pkg_w>+3%'
	succeeded
	sed 4d "$BATS_TEST_DIRNAME/../version1.pwr" >cut.pwr
	compare "$BATS_TEST_DIRNAME/../version1.pwr" cut.pwr --fail-if 'pkg_w>+900%'
	exited 1
	printed 'rows are missing'
}

@test "a mean with a gap does not pass a gate that the gap could fail" {
	log :50 >a.csv
	sed '5s/,[0-9.]*,[0-9.]*$/,,/' a.csv >b.csv
	compare a.csv b.csv --fail-if 'pkg_w>+5%'
	exited 4
	compare a.csv b.csv --fail-if 'pkg_w>+20%'
	succeeded
}

@test "failed runs of a benchmark are an error in each of its files" {
	on_tree bench -r 3 --name job -o old.json './use 10'
	on_tree bench -r 3 --name job -i -o new.json -o new.csv --export-json new.hf './use 1; exit 7'
	on_tree bench -r 5 --name job -o late.json --export-json late.hf './use 2 && [ $(grep -cx 2 uses) -lt 4 ]'
	for file in new.json new.csv new.hf late.json late.hf; do
		compare old.json $file --fail-if 'pkg_j>+3%'
		exited 1
		printed "'$file' cannot be judged: some runs failed"
		compare $file old.json
		exited 1
		never_printed 'the energy of'
	done
	compare old.json new.csv --fail-if 'pkg_j>+3%' --expect-status 7
	succeeded
}

@test "results that cover different parts of the machine are not judged, but their times are" {
	on_tree bench -r 3 --name job -o old.json './use 10'
	on_tree bench -r 3 --name job --cpu 1 -o new.json -o new.csv --export-json new.hf './use 5'
	on_tree --cpu 1 -o new.pwr -o log.jsonl -- ./use 5
	for file in new.json new.csv new.hf new.pwr log.jsonl; do
		compare old.json $file --fail-if 'pkg_j>+3%'
		exited 1
		printed 'cannot be judged: the results cover different parts of the machine'
		said 'cpus=1'
		never_printed alike
	done
	compare old.json new.json --fail-if 'elapsed_s>+100000%'
	((status != 1))
	compare new.csv new.json --fail-if 'pkg_j>+3%'
	succeeded
}

@test "a total of other parts is not judged, and the packages stand in" {
	# total COVERS WATTS...: two samples for each.
	total() {
		echo elapsed_s,interval_s,total_w,pkg_w,covers
		while (($#)); do printf "%s,1,$2,100,$1\n" 1 2 && shift 2; done
	}
	total bmc 300 >a.csv
	total pkg 100 >b.csv
	total bmc 300 pkg 100 >mixed.csv
	for files in 'a.csv b.csv' 'a.csv mixed.csv' 'mixed.csv a.csv'; do
		# shellcheck disable=SC2086
		compare $files --fail-if 'total_w>+3%'
		exited 1
	done
	compare a.csv b.csv --fail-if 'pkg_w>+3%'
	succeeded
	printed '(PkgWatt ratio 1.0'
	# A release's files do not say, but show it by their columns.
	cut -d, -f1-4 a.csv >released.csv
	cut -d, -f1-3 b.csv >other.csv
	compare released.csv other.csv --fail-if 'total_w>+3%'
	exited 1
	compare released.csv a.csv --fail-if 'total_w>+3%'
	succeeded
}

@test "compare reads files longer than its window, in any order of members, and refuses those over its limits" {
	awk 'BEGIN { print "elapsed_s,interval_s,phase,pkg_j"; for (i = 1; i <= 200000; i++) print i ",1,\"a\nb\",2" }' >a.csv
	seq 90000 | jq -c '{elapsed_s: ., interval_s: 1, pkg_j: 3}' >a.jsonl
	jq -nS '{results: [{runs: [range(50000) | {pkg_j: (. % 2), elapsed_s: 1}], name: "a"}]}' >a.json
	compare a.csv a.jsonl a.json -o out.json
	holds '[.parts[0].results[].mean.pkg_j * 10 | round] == [4000000, 2700000, 5]'
	truncate -s 1100M a.csv
	compare a.csv a.csv
	said 'over the limit of 1024 MB'
	truncate -s 65M a.json
	compare a.json a.json
	said 'over the limit of 64 MB'
	compare a.jsonl <(echo elapsed_s,interval_s && yes | tr -d '\n')
	said 'has over 1 MB'
}
