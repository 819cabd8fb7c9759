#!/usr/bin/env bats
# RHEL 8's C library.
load ../cli/helpers

PROJECT=$BATS_TEST_DIRNAME/../..
BUILT=$PROJECT/build/glibc-2.28

setup_file() {
	[[ $(uname -m) == x86_64 && $(command -v micromamba) ]] ||
		skip "the old library comes from conda-forge, for x86-64, and needs micromamba"
	"$PROJECT/scripts/old-glibc"
}

@test "glibc 2.28: the program, the library and its reader build, and need nothing newer" {
	newest=$(objdump -T "$BUILT"/{pwrstat,libpwrstat.so.0,reader} | grep -o 'GLIBC_[0-9.]*' | sort -V | tail -1)
	[[ $(printf '%s\n' "$newest" GLIBC_2.28 | sort -V | tail -1) == GLIBC_2.28 && $newest ]]
	run -1 grep -vE 'lib(c|m|dl|pthread)\.so|ld-linux' < <(objdump -p "$BUILT/reader" | grep NEEDED)
}

@test "glibc 2.28: the program runs on it, and reads a meter through its helper" {
	make_machine 1 1 1
	put_in "$HWMON/hwmon0" name=power_meter power1_average=300000000
	run --separate-stderr "$BUILT/run" "$BUILT/pwrstat" --sysroot "$ROOT" --csv -n 2 -i 0.1
	succeeded
	cells_are total_w '300~0.5 300~0.5'
}

@test "glibc 2.28: the wheel says that it runs on it, and needs nothing else" {
	wheel=$PROJECT/$("$PROJECT/scripts/old-glibc" wheel)
	[[ $wheel =~ -manylinux_2_([0-9]+)_x86_64.whl$ && ${BASH_REMATCH[1]} -le 28 ]]
	python3 -m zipfile -e "$wheel" "$BATS_TEST_TMPDIR"
	run -0 "$BUILT/run" --list "$BATS_TEST_TMPDIR/pwrstat/libpwrstat.so.0"
	run -1 grep -vE 'lib(c|m|dl|pthread)\.so|ld-linux|vdso' <<<"$output"
}
