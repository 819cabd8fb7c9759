#!/usr/bin/env bats
# --duration and the key q.
# shellcheck disable=SC2154

load ../helpers
load ../terminal

setup() {
	make_machine 1 1 1
	add_zone 0 package-0
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	close_terminal
}

@test "--duration ends a command with SIGTERM, and measures it to its end" {
	on_tree --duration 50ms -o run.json -- sleep 60
	exited 143
	jq_holds '.exit_status == 143 and .elapsed_s >= 0.05 and .elapsed_s < 30' run.json
}

@test "q ends a run at once, and the terminal is as it was" {
	# shellcheck disable=SC2016
	terminal new-session -d -x 80 -y 60 bash -c 'stty -g >before; "$@"; echo "ended $?"; stty -g >after; read -r' - \
		"$PWRSTAT" --sysroot "$ROOT" -i 0.05
	see PkgWatt
	terminal send-keys x q
	see 'ended 0'
	eventually cmp -s before after
}
