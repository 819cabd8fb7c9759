#!/usr/bin/env bats
# The core as a guest in another program.

load ../helpers

@test "the core neither prints, exits, aborts nor changes the process" {
	[[ -e ${PWRSTAT%/*}/watts ]] || skip 'this is not a build tree'
	# A device's helper gives up its capabilities in a process of its own.
	needed=$(nm -uA "${PWRSTAT%/*}/core.a" | grep -v 'helper\.o: .* cap_set_proc$' | awk '{ print $NF }')
	grep -qx calloc <<<"$needed"
	run -1 grep -xE 'abort|exit|__assert_fail|std(err|out)|(__)?f?printf(_chk)?|f?puts|perror|signal|sigaction|sigprocmask|setrlimit(64)?|setlocale|cap_set_proc|set(e|re|res)?[ug]id' <<<"$needed"
}

@test "the core's messages name no option, since the library shows them too; the program adds its own" {
	run --separate-stderr "$PWRSTAT" --show PkgWat
	said "the nearest is 'PkgWatt'; --list shows them all"
	cd "$BATS_TEST_DIRNAME/../../../src"
	run -1 grep -rnE --include='*.c' '"[^"]*--[a-z]' base os machine source sample column meter
}
