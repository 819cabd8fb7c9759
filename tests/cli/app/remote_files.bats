#!/usr/bin/env bats
# Outputs on a file system that hangs, which remote_files.c plays.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../terminal
load logger

setup_file() {
	cc -shared -fPIC -D_GNU_SOURCE -D_FILE_OFFSET_BITS=64 -o "$BATS_FILE_TMPDIR/mock.so" \
		"$BATS_TEST_DIRNAME/remote_files.c"
	cat >"$BATS_FILE_TMPDIR/pwrstat" <<-SCRIPT
		#!/usr/bin/env bash
		export ASAN_OPTIONS=\$ASAN_OPTIONS:verify_asan_link_order=0
		LD_PRELOAD='$BATS_FILE_TMPDIR/mock.so' exec '$PWRSTAT' "\$@"
	SCRIPT
	chmod +x "$BATS_FILE_TMPDIR/pwrstat"
	export PWRSTAT=$BATS_FILE_TMPDIR/pwrstat
}

@test "a hung file system delays no sample and no local result, and gets every row later" {
	start_logger -i 1ms -o remote.csv -o remote.jsonl.zst -o log.csv -o run.json -- bash -c \
		'touch hung; rows=$(wc -l <log.csv)
		until (($(wc -l <log.csv) > rows + 100)); do ((SECONDS < 20)) && sleep 0.01 || exit; done'
	eventually test -s run.json
	(($(wc -l <remote.csv) <= $(wc -l <log.csv) - 100))
	rm hung
	wait "$logger"
	cmp remote.csv log.csv
	[[ $(zstd -dc remote.jsonl.zst | wc -l) == "$(jq .samples run.json)" ]]
}

@test "a hung file of metrics or totals does not lengthen the command, or hold the others back" {
	start_logger -i 1ms -o remote.prom -o remote.json -o log.csv -o run.json -- bash -c \
		'touch hung; spend 0 1; rows=$(wc -l <log.csv)
		until (($(wc -l <log.csv) > rows + 20)); do ((SECONDS < 20)) && sleep 0.01 || exit; done
		spend 0 2'
	eventually test -s run.json
	rm hung
	wait "$logger"
	cmp <(jq '.elapsed_s, .totals' remote.json) <(jq '.elapsed_s, .totals' run.json)
	grep -E '^pwrstat_.*joules_total.* 3$' remote.prom
}

@test "remote logs and recordings get their headings again after copytruncate and SIGHUP" {
	start_logger --marks=fifo -o remote.csv -o remote.pwr
	LOG=remote.pwr await_start "$logger"
	spend 0 1 && echo one >fifo
	eventually has_lines remote.csv 2
	eventually has_lines remote.pwr 2
	truncate -s 0 remote.csv remote.pwr
	spend 0 2 && echo two >fifo
	echo three >fifo
	eventually has_lines remote.csv 3
	mv remote.csv old.csv
	kill -HUP "$logger"
	eventually has_lines remote.csv 1
	stop_logger
	[[ $(head -n 1 old.csv) == time,* && $(head -n 1 remote.csv) == time,* ]]
	output=$(cat old.csv && tail -n +2 remote.csv)
	cells_are phase 'one two three'
	cells_are pkg_j phase=one 2
	output=$("$PWRSTAT" replay -q --csv remote.pwr)
	cells_are pkg_j phase=one 2
}

@test "a full remote disk ends that log after a whole row, and is said once" {
	run --separate-stderr bash -c 'prlimit --fsize=1000 "$@" 2>&1 | cat >&2; exit "${PIPESTATUS[0]}"' \
		- "$PWRSTAT" --sysroot "$ROOT" -q -i 1ms -n 50 -o remote.csv
	exited 1
	said_once 'cannot write to remote.csv'
	[[ -s remote.csv && -z $(tail -c 1 remote.csv) ]]
}
