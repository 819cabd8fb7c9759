#!/usr/bin/env bats
# What happens to files: other writers, kills, full disks, removal, links, editors and rotation.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../terminal
load logger

@test "a second writer is refused before it touches anything" {
	start_logger -i 1h -o log.csv -o run.json -o run.prom --marks=fifo
	eventually has_lines log.csv 1
	kill -USR1 "$logger"
	eventually test -s run.prom
	for file in log.csv 'log.csv --append --marks' run.json run.prom; do
		read -ra words <<<"$file"
		on_tree -o other.csv -o "${words[@]}" -- true
		exited 1
		said 'another process is writing'
		[[ ! -e other.csv ]]
	done
	on_tree --marks=fifo -- true
	exited 1
	said 'another run'
	stop_logger
	[[ $(wc -l <log.csv) == 3 ]]
}

@test "a document stays as it was through a kill or a full disk" {
	log_joules 1 -o run.json
	start_logger -i 1ms -o run.json -o log.csv
	eventually has_lines log.csv 3
	stop_logger KILL || true
	run prlimit --fsize=500 "$PWRSTAT" --sysroot "$ROOT" -q -o run.json -- true
	exited 1
	run prlimit --fsize=500 "$PWRSTAT" bench --sysroot "$ROOT" -q -r 2 -o run.json true
	exited 1
	jq_holds '.totals.pkg_j == 1' run.json
	[[ $(echo run.json*) == run.json ]]
}

@test "a command that removes the outputs still leaves its results" {
	on_tree -o run.json -o log.csv -o run.prom -- bash -c 'spend 0 3; rm run.json log.csv run.prom'
	succeeded
	jq_holds '.totals.pkg_j == 3' run.json
	grep -E '^pwrstat_.*joules_total.* 3$' run.prom
	output=$(<log.csv)
	cells_are pkg_j 3
}

@test "links and modes are kept" {
	for format in json prom; do
		install -m 604 /dev/null real.$format
		ln -s real.$format link.$format
		(umask 077 && log_joules 1 -o link.$format)
		[[ -L link.$format && -s real.$format && $(stat -c %a real.$format) == 604 ]]
	done
	ln real.json hard.json
	log_joules 2 -o real.json
	jq_holds '.totals.pkg_j == 2' hard.json
}

@test "a folder that is away for a while costs metrics only those samples, and the log none" {
	mkdir folder
	measure -o folder/run.prom -- 'spend 0 1' 'mv folder away; spend 0 2' 'spend 0 4' \
		'mv away folder; spend 0 8' || exited 1
	said_once 'cannot write to folder/run.prom'
	grep -E '^pwrstat_.*joules_total.* 15$' folder/run.prom
	output=$(<"$LOG")
	cells_are pkg_j '1 2 4 8'
}

@test "a full disk under one output leaves the others going" {
	ln -s /dev/full full.csv
	on_tree -i 1ms -n 5 -o full.csv -o log.csv
	exited 1
	said_once 'cannot write to full.csv'
	[[ $(wc -l <log.csv) == 6 ]]
}

@test "after copytruncate, a log and a recording start with their headers again" {
	measure -o new.csv -o run.pwr.zst -o run.pwr -- 'spend 0 1' \
		'until (($(wc -l <run.pwr) == 2)); do sleep 0.002; done
		 truncate -s 0 new.csv run.pwr run.pwr.zst; spend 0 2' 'spend 0 4'
	output=$(<new.csv)
	cells_are pkg_j '2 4'
	for recording in run.pwr run.pwr.zst; do
		"$PWRSTAT" replay -q -f json $recording | jq_holds '.totals.pkg_j == 6 and .complete == false'
	done
}

@test "SIGHUP does not go on in a file that holds something else" {
	start_logger -i 1h -o log.csv
	eventually has_lines log.csv 1
	mv log.csv old.csv
	printf 'a,b\n1,2' >log.csv
	kill -HUP "$logger"
	stop_logger
	[[ $(<log.csv) == $'a,b\n1,2' && $(wc -l <old.csv) == 2 ]]
}

@test "-o /dev/stdout adds to a file that the shell opened for appending" {
	echo earlier >log
	"$PWRSTAT" --sysroot "$ROOT" -q -i 1ms -n 1 --csv -o /dev/stdout >>log
	[[ $(head -n 1 log) == earlier && $(wc -l <log) == 3 ]]
}

@test "--append keeps a whole last row that lacks its newline, but not a number that was cut" {
	log_joules 1 -o log.csv -o log.jsonl
	truncate -s -1 log.csv log.jsonl
	log_joules 25 --append -o log.csv -o log.jsonl
	jq -se 'map(.pkg_j) == [1, 25]' log.jsonl
	output=$(<log.csv)
	cells_are pkg_j '1 25'
	truncate -s -3 log.csv
	log_joules 3 --append -o log.csv
	said 'was cut short'
	output=$(<log.csv)
	cells_are pkg_j '1 3'
}

@test "a whole number that was torn is believed neither by --append nor by compare" {
	printf 'time,elapsed_s,interval_s,pkg_j,irq\n' >log.csv
	printf '2030-01-31T15:04:0%d.000Z,%d.000000,1.000000,5.000000,98\n' 1 1 2 2 >>log.csv
	truncate -s -2 log.csv
	log_joules 3 --append -o log.csv
	said 'was cut short'
	output=$(<log.csv)
	cells_are irq '98 -'
	printf 'time,elapsed_s,interval_s,pkg_w\n' >whole.csv
	for n in {10..29}; do echo "2030-01-31T15:04:$n.000Z,$((n - 9)),1,220.$((n % 3))00"; done >>whole.csv
	for cut in {1..7}; do
		head -c "-$cut" whole.csv >torn.csv
		run --separate-stderr "$PWRSTAT" compare -f csv whole.csv torn.csv
		succeeded
		cells_are mean key=pkg_w '220.1~0.01'
		((cut == 1)) || said 'cut short'
	done
}

@test "a row that copytruncate overtakes is written again, after its header" {
	cc -shared -fPIC -D_GNU_SOURCE -o mock.so "$BATS_TEST_DIRNAME/remote_files.c"
	touch overtaken
	ASAN_OPTIONS=verify_asan_link_order=0 LD_PRELOAD=$PWD/mock.so \
		"$PWRSTAT" --sysroot "$ROOT" -q -i 1ms -n 3 -o remote.csv -o log.csv
	[[ ! -e overtaken ]]
	cmp remote.csv log.csv
}

@test "--append names what a spreadsheet did to the log, and an added column that it lacks" {
	log_joules 1 -o plain.csv
	for case in 'semicolons , ;' 'tabs , \t' 'capital a-z A-Z'; do
		read -r cause from to <<<"$case"
		tr "$from" "$to" <plain.csv >log.csv
		log_joules 1 --append -o log.csv
		exited 1
		said "$cause"
	done
	log_joules 1 --append -o plain.csv -a "/$(zone 0)/energy_uj,Mine"
	exited 1
	said "no column 'mine'"
}

@test ".zst is compressed, can be continued and replayed, and is whole after a kill" {
	log_joules 1 -o log.csv.ZST -o run.pwr.zst -o run.json.zst
	log_joules 2 --append -o log.csv.ZST
	output=$(zstd -dc <log.csv.ZST)
	cells_are pkg_j '1 2'
	zstd -dc run.json.zst | jq_holds '.totals.pkg_j == 1'
	run "$PWRSTAT" replay -q --csv - < <(cat run.pwr.zst)
	cells_are pkg_j 1
	start_logger --marks=fifo -o kill.pwr.zst -o seen.csv
	eventually test -s kill.pwr.zst
	spend 0 4 && echo one >fifo
	eventually has_lines seen.csv 2
	stop_logger KILL || true
	zstd -qt kill.pwr.zst
	"$PWRSTAT" replay -q -f json kill.pwr.zst | jq_holds '.totals.pkg_j == 4 and .complete == false'
}

@test "--append goes on after a torn frame, with every whole row that can be read" {
	log_joules 1 -o whole.csv.zst
	first=$(wc -c <whole.csv.zst)
	log_joules 2 --append -o whole.csv.zst
	# A frame ends with four bytes of checksum.
	for case in '2:3' '12:3' "$((first + 2)):1 3" "$((first + 12)):1 3" '-3:1 2 3'; do
		head -c "${case%:*}" whole.csv.zst >log.csv.zst
		log_joules 3 --append -o log.csv.zst
		succeeded
		said 'was cut short'
		output=$(zstd -dc log.csv.zst)
		cells_are pkg_j "${case#*:}"
	done
}

@test "--append keeps the whole blocks of a long frame that is torn" {
	log_joules 1 -o plain.csv
	awk 'NR == 1; END { while (i++ < 5000) print }' plain.csv >long.csv
	zstd -c long.csv | head -c -6 >log.csv.zst
	log_joules 2 --append -o log.csv.zst
	succeeded
	kept=$(head -c $(($(wc -c <long.csv) / 131072 * 131072)) long.csv | wc -l)
	zstd -dc log.csv.zst >unpacked
	head -n -1 unpacked | cmp - <(head -n "$kept" long.csv)
}

@test "damaged or falsely named .zst files are refused with that cause" {
	log_joules 1 -o log.csv.zst -o run.pwr.zst -o plain.csv
	cp plain.csv plain.csv.zst
	# The first block claims 64 kB, and so takes in the frame after it.
	{ printf '\x28\xb5\x2f\xfd\x00\x58\x01\x00\x08' && cat plain.csv log.csv.zst; } >bad.csv.zst
	cp bad.csv.zst before
	printf 'XXXX' | dd of=run.pwr.zst bs=1 seek=200 conv=notrunc status=none
	log_joules 1 --append -o bad.csv.zst
	said damaged
	cmp bad.csv.zst before
	log_joules 1 --append -o plain.csv.zst
	said 'not compressed'
	run --separate-stderr "$PWRSTAT" replay run.pwr.zst
	exited 1
	said damaged
}

@test "a name that promises another format gets a warning, and a replaced recording a notice" {
	log_joules 1 -o night.csv.gz -o x.PNG -o x.db -o x.pdf -o run.log -o run.pwr
	succeeded
	[[ $(grep -c warning <<<"$stderr") == 4 ]]
	never_said replaced
	log_joules 1 -o run.pwr
	said replaced
}

@test "no output passes on characters that a terminal would act on" {
	on_tree -o run.json -o run.pwr -- true $'\xc2\x9b2J\x7f'
	on_tree bench -r 2 -o bench.csv $'true #\e[2J\xc2\x9b'
	run -1 env LC_ALL=C grep -e $'\xc2\x9b' -e $'\x7f' -e $'\e' run.json run.pwr bench.csv
	jq_holds '.command[1] == "\u009b2J\u007f"' run.json
}
