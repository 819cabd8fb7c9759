# make install and make uninstall.

load ../helpers

# Installs the program under test as it is, without building anything.
make_in_stage() {
	env -u MAKEFLAGS make -s -C "$BATS_TEST_DIRNAME/../../.." BUILD="${PWRSTAT%/*}" -o "$PWRSTAT" \
		DESTDIR="$BATS_TEST_TMPDIR/a stage" PREFIX=/opt/x "$1"
}

@test "make install honours PREFIX and DESTDIR, and make uninstall takes all of it away" {
	prefix="$BATS_TEST_TMPDIR/a stage/opt/x"
	make_in_stage install
	make_machine 1 2 1
	PWRSTAT=$prefix/bin/pwrstat measure --by cpu -- :
	cells_are cpu '0 1'
	cmp "$BATS_TEST_DIRNAME/../../../man/pwrstat.8" "$prefix/share/man/man8/pwrstat.8"
	[[ $(stat -c %a "$prefix/bin/pwrstat") == 755 ]]
	make_in_stage uninstall
	[[ -z $(find "$BATS_TEST_TMPDIR/a stage" ! -type d) ]]
}
