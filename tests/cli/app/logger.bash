# For "load logger": a machine of one package, and a pwrstat that logs it in the background.

setup() {
	make_machine 1 2 1
	add_zone 0 package-0
	cd "$BATS_TEST_TMPDIR" || return
}

teardown() {
	[[ -z ${logger-} ]] || kill -KILL "$logger" 2>/dev/null || true
}

# log_joules JOULES OPTION...: one sample.
log_joules() {
	on_tree "${@:2}" -- bash -c "spend 0 $1"
}

start_logger() {
	env --default-signal=HUP "$PWRSTAT" --sysroot "$ROOT" -q "$@" 3>&- &
	logger=$!
}

stop_logger() {
	kill "-${1:-TERM}" "$logger"
	wait "$logger"
	logger=
}
