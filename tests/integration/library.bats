#!/usr/bin/env bats
# libpwrstat as it is installed, from C and from Python. The lab checks its joules on a real kernel.
# shellcheck disable=SC2030,SC2031,SC2154

load ../cli/helpers

setup_file() {
	export PROJECT=$BATS_TEST_DIRNAME/../.. PREFIX=$BATS_FILE_TMPDIR/prefix
	export PYTHONPATH=$PREFIX/lib/python3/dist-packages PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig
	make -s -C "$PROJECT" install PREFIX="$PREFIX"
}

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_machine 2 1 1
	add_zone 0 package-0 && add_zone 1 package-1
	export PWRSTAT_SYSROOT=$ROOT
}

# python [WRAPPER]...: runs the script on standard input, in which spend(ZONE, JOULES) is defined.
python() {
	run --separate-stderr "$@" /usr/bin/python3 -Bc "import os, subprocess, pwrstat
def spend(*words): subprocess.run(['bash', '-c', 'spend \"\$@\"', '-', *map(str, words)], check=True)
$(cat)"
	succeeded
}

@test "the ABI is the recorded one: each exported name, with its version and its prototype" {
	gcc -fsyntax-only -aux-info prototypes -x c "$PREFIX/include/pwrstat.h"
	nm -D --defined-only "$PREFIX/lib/libpwrstat.so" | awk '$2 != "A" { print $3 }' | LC_ALL=C sort -t@ -k1,1 |
		while IFS=@ read -r name _ version; do
			echo "$version $(sed -n "s/.* extern \(.*\b$name (.*\)/\1/p" prototypes)"
		done | diff "$BATS_TEST_DIRNAME/library_abi.txt" -
	readelf -d "$PREFIX/lib/libpwrstat.so" | grep -qF 'soname: [libpwrstat.so.0]'
	run -1 grep -E '^(struct|enum|union).*\{' "$PREFIX/include/pwrstat.h"
}

@test "the static library shows no other name, and the shared one needs few libraries" {
	output=$(nm -g --defined-only "$PREFIX/lib/libpwrstat.a" | awk 'NF == 3 { print $3 }')
	diff <(grep -o 'pwrstat_[a-z_]* (' "$BATS_TEST_DIRNAME/library_abi.txt" | tr -d ' (' | sort) \
		<(sort <<<"$output")
	readelf -d "$PREFIX/lib/libpwrstat.so" | grep NEEDED >needed
	run -1 grep -vE '\[(libc|libm|libcpuid|ld-linux[^.]*)\.so' needed
}

@test "the header is C99 and C++, and a program links statically through pkg-config" {
	printf '#include <pwrstat.h>\nint main(void) { return !pwrstat_meter_open(0); }\n' >open.c
	read -ra shared < <(pkg-config --cflags --libs pwrstat)
	read -ra static < <(pkg-config --static --cflags --libs pwrstat)
	gcc -std=c99 -pedantic -Wall -Wextra -Werror -o c open.c "${shared[@]}" && ./c
	g++ -std=c++98 -pedantic -Wall -Wextra -Werror -o cxx -x c++ open.c "${shared[@]}" && ./cxx
	gcc -static -o static open.c "${static[@]}" && ./static
}

@test "a helper gets neither the capabilities nor the environment of a host that was granted some" {
	unshare --mount true 2>/dev/null || skip 'a meter is made up in a mount namespace, which needs root'
	folder=$(mktemp -dp /var/tmp) && chmod 755 "$folder"
	read -ra static < <(pkg-config --static --cflags --libs pwrstat)
	gcc -x c - -o "$folder/host" -x none "$PREFIX/lib/libpwrstat.a" "${static[@]/-lpwrstat/-lm}" <<-'C'
		#include <pwrstat.h>
		#include <stdio.h>
		int main(void) { return !pwrstat_meter_open("meter_w") || puts("open") < 0 || fflush(0) || !getchar(); }
	C
	setcap cap_dac_read_search+ep "$folder/host"
	put_in "$HWMON/hwmon0" name=power_meter power1_average=300000000
	# shellcheck disable=SC2016
	coproc unshare --mount bash -c 'mount --bind "$ROOT/sys/class" /sys/class &&
		exec setpriv --reuid 65534 --regid 65534 --clear-groups "$0"' "$folder/host"
	read -r _ <&"${COPROC[0]}"
	rm -r "$folder"
	helper=$(pgrep -x pwrstat-meter0 --ns "$COPROC_PID" --nslist mnt)
	grep -qx $'CapPrm:\t0*4' "/proc/$COPROC_PID/status"
	grep -qx $'CapPrm:\t0*' "/proc/$helper/status"
	[[ -z $(tr -d '\0' <"/proc/$helper/environ") && $(readlink "/proc/$helper/exe") == /memfd:* ]]
	echo >&"${COPROC[1]}"
}

@test "ThreadSanitizer finds no race between meters, their threads and their callers" {
	add_zone 0 package-0 1000000 100000000
	make -s -j"$(nproc)" -C "$PROJECT" BUILD=build/tsan CFLAGS='-O1 -g -fsanitize=thread' \
		build/tsan/library_threads
	run --separate-stderr setarch -R "$PROJECT/build/tsan/library_threads"
	succeeded
	printed 'done'
}

@test "Python's regions nest and overlap, and outlive the meter's last name" {
	python <<-'PYTHON'
		meter = pwrstat.Meter("pkg_j")
		with meter.measure() as outer:
		    spend(0, 5, 1, 1)
		    with meter.measure() as inner:
		        spend(0, 10, 1, 20)
		        late = pwrstat.Region(meter)
		    spend(0, 1, 1, 2)
		spend(0, 50, 1, 50)
		print(meter.keys(), meter.places())
		del meter
		print(outer["pkg_j"], inner["pkg_j"], inner["pkg_j", "package1"], late["pkg_j"])
		print(inner)
	PYTHON
	printed "['pkg_j', 'pkg_w'] ['package0', 'package1', 'cpu0', 'cpu1']"
	printed '39.0 30.0 20.0 103.0'
	printed ' pkg_j=30.0'
}

@test "Python's errors carry the cause and the cure, and a block's own exception passes" {
	python <<-'PYTHON'
		try:
		    with pwrstat.measure("pkg_j", "pkg_temp_c") as m:
		        spend(0, 3, 1, 4)
		        raise KeyError
		except KeyError:
		    print(m["pkg_j"])
		try:
		    m["pkg_temp_c"]
		except pwrstat.Error as error:
		    print(error.errno, error.cause, "|", error.cure)
	PYTHON
	printed $'7.0\n61 pkg_temp_c cannot be measured: '
	printed '| run: sudo modprobe coretemp'
}

@test "a meter leaves the process as it was, and its thread blocks every signal" {
	python <<-'PYTHON'
		import glob, re, signal
		def state(task="self"):
		    status = open(f"/proc/{task}/status").read()
		    return re.findall(r"^(?:Sig[BIC]|Cap|Cpus_allowed:).*", status, re.M), open("/proc/self/limits").read()
		import threading; threading.Thread().start()  # The C library sets up a handler for any first thread.
		before, fds, tasks = state(), set(os.listdir("/proc/self/fd")), set(os.listdir("/proc/self/task"))
		with pwrstat.Meter() as meter, meter.measure() as m:
		    assert state() == before
		    new = [fd for fd in set(os.listdir("/proc/self/fd")) - fds if os.path.exists(f"/proc/self/fd/{fd}")]
		    assert new and not any(os.get_inheritable(int(fd)) for fd in new)
		    [other] = set(os.listdir("/proc/self/task")) - tasks
		    blocked = int(state(f"self/task/{other}")[0][0].split()[1], 16)
		    assert all(blocked >> s - 1 & 1 for s in signal.valid_signals() - {signal.SIGKILL, signal.SIGSTOP})
		    if not os.fork():
		        try:
		            m["pkg_j"]
		        except pwrstat.Error as error:
		            print(error, flush=True)
		        os._exit(0)
		    os.wait()
		assert set(os.listdir("/proc/self/fd")) == fds
	PYTHON
	printed 'opened before a fork'
}

@test "a mark arrives behind subprocess, and through a FIFO that is named from another folder" {
	for marks in --marks --marks=fifo; do
		TMPDIR=$PWD python "$PWRSTAT" --sysroot "$ROOT" "$marks" -o run.json -- <<-'PYTHON'
			import sys
			subprocess.run([sys.executable, "-Bc", "import pwrstat; pwrstat.mark('far')"], cwd="/")
			pwrstat.mark("near")
		PYTHON
		jq_holds '[.phases[].name] == ["", "far", "near"]' run.json
		never_said 'no mark came'
		[[ -z $(find . -type p) ]]
	done
}

@test "a mark goes to the nearest pwrstat, and never into a plain file" {
	python "$PWRSTAT" --sysroot "$ROOT" --marks -o outer.json -- \
		"$PWRSTAT" --sysroot "$ROOT" -q --marks=fifo -o inner.json -- <<<'pwrstat.mark("one")'
	said_once 'no mark came'
	jq_holds '.phases[1].name == "one"' inner.json
	touch plain
	PWRSTAT_MARK_FIFO=plain python <<<'pwrstat.mark("one")'
	[[ ! -s plain ]]
}

@test "a mark names a phase under --marks, and otherwise writes nowhere" {
	python "$PWRSTAT" --sysroot "$ROOT" -q --marks -o "$LOG" -- <<-'PYTHON'
		pwrstat.mark("two\nlines")
		fd = int(os.environ["PWRSTAT_MARK_FD"])
		pipe = os.dup(fd)
		reader, writer = os.pipe2(os.O_NONBLOCK)
		os.dup2(writer, fd)
		pwrstat.mark("not for this pipe")
		os.write(writer, b".")
		assert os.read(reader, 99) == b"."
	PYTHON
	grep -q ',two lines,' "$LOG"
	python <<-'PYTHON'
		import signal
		pwrstat.mark("nobody listens")
		signal.signal(signal.SIGPIPE, signal.SIG_DFL)
		reader, writer = os.pipe()
		os.close(reader)
		os.environ.update(PWRSTAT_MARK_FD=str(writer), PWRSTAT_MARK_INODE=str(os.fstat(writer).st_ino))
		pwrstat.mark("pwrstat has gone")
	PYTHON
}
