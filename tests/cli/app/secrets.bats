#!/usr/bin/env bats
# Who may read a new file, and whose it is.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../terminal
load logger

modes_are() {
	[[ $(stat -c %a "${@:2}" | sort -u) == "$1" ]] || complain "expected mode $1: $(ls -l "${@:2}")"
}

@test "fine readings that others may not take make a new file private, and nothing else does" {
	umask 022
	on_tree -i 1ms -n 2 -o public.csv
	on_tree bench -r 1 -o public.json true
	chmod 400 "$ROOT/$(zone 0)/energy_uj"
	on_tree -i 1ms -n 2 -o fine.csv -o public.csv -o fine.pwr -o fine.html -o fine.prom
	on_tree bench -r 1 -o fine.json true
	on_tree --marks -o marked.csv -- true
	on_tree -i 1 -o coarse.csv -- true
	on_tree -i 1ms -n 2 --show busy_pct -o load.csv
	modes_are 600 fine.* marked.csv
	modes_are 644 public.* coarse.csv load.csv
	"$PWRSTAT" replay -q fine.pwr -o replayed.csv
	"$PWRSTAT" replay -q - -o piped.csv < <(cat fine.pwr)
	modes_are 600 replayed.csv piped.csv
}

@test "a private log stays so behind a link, after rotation and when it is put back" {
	umask 022
	chmod 400 "$ROOT/$(zone 0)/energy_uj"
	ln -s target.csv link.csv
	on_tree -i 1ms -o link.csv -o moved.csv -o removed.csv -o removed.prom -- bash -c \
		'mv moved.csv old.csv; rm removed.*; kill -HUP $PPID
		until [[ -s moved.csv ]]; do ((SECONDS < 30)) && sleep 0.01 || exit; done; rm removed.csv'
	modes_are 600 target.csv old.csv moved.csv removed.csv removed.prom
}

@test "processes that are hidden from others make a new file private" {
	umask 022
	mkdir -p "$ROOT/proc/self"
	for option in rw:644 rw,hidepid=invisible:600; do
		echo "proc /proc proc ${option%:*} 0 0" >"$ROOT/proc/self/mounts"
		rm -f who.csv why.json
		on_tree who --by process -i 1 -o who.csv -- true
		on_tree why -i 1ms -o why.json
		modes_are "${option#*:}" who.csv why.json
	done
}

@test "behind a link a new file is the sudo caller's if they could have made it, and only if it is used" {
	((EUID == 0)) || skip "needs root"
	chmod 755 .
	mkdir -m 777 open
	mkdir -m 755 closed
	for file in open/a.csv open/b.json open/c.jsonl closed/d.csv; do ln -s $file "${file#*/}"; done
	SUDO_UID=1234 SUDO_GID=2345 on_tree -o a.csv -o b.json -o d.csv -- true
	[[ $(stat -c %u:%g open/a.csv open/b.json closed/d.csv | xargs) == '1234:2345 1234:2345 0:0' ]]
	on_tree -o c.jsonl -- ./closed
	[[ -L c.jsonl && ! -e open/c.jsonl ]]
}

@test "under sudo a new file is the caller's, and one that exists keeps its owner" {
	((EUID == 0)) || skip "needs root"
	touch old.csv old.json
	SUDO_UID=1234 SUDO_GID=2345 on_tree --marks=fifo -o new.csv -o new.json -o new.prom -o old.csv \
		-o old.json -- stat -c %u:%g fifo
	[[ $({ echo "$output" && stat -c %u:%g new.*; } | sort -u) == 1234:2345 ]]
	[[ $(stat -c %u:%g old.* | sort -u) == 0:0 ]]
}

@test "the FIFO of --marks is removed with its maker's authority" {
	((EUID == 0)) || skip "needs root"
	mkdir -m 777 open && mkdir closed && echo kept >closed/fifo && cd open
	install -d -o nobody mine
	on_tree --user nobody --marks=mine/fifo -- sh -c 'mv mine away; ln -s ../closed mine'
	succeeded
	[[ $(<../closed/fifo) == kept ]]
}

@test "with file capabilities a command still gets the whole environment and its stack, and no capability" {
	((EUID == 0)) || skip "needs root"
	! ldd "$PWRSTAT" | grep -q asan || skip "ASan cannot read its options under file capabilities"
	chmod 755 . && cp "$PWRSTAT" lent
	setcap cap_perfmon=p lent || skip "this file system keeps no capabilities"
	as_nobody() {
		setpriv --reuid 65534 --regid 65534 --clear-groups env -i PATH="$PATH" TMPDIR=/scratch \
			LD_LIBRARY_PATH=/opt/lib GLIBC_TUNABLES=glibc.malloc.check=1:glibc.malloc.perturb=2 \
			'ODD=a b' "$@"
	}
	diff <(as_nobody cat /proc/self/environ | sort -z) \
		<(as_nobody ./lent -q -- cat /proc/self/environ 2>/dev/null | sort -z)
	as_nobody ./lent -q -- grep -c '^Cap\(Prm\|Eff\|Amb\):.0*$' /proc/self/status | grep -x 3
	as_nobody bash -c 'ulimit -Ss 20000; ./lent -q -- sh -c "ulimit -s"; true' | grep -x 20000
}

@test "no report or recording holds a token, and the command still gets it" {
	on_tree -o run.json -o run.html -o run.pwr -o run.txt -- env API_KEY=hunter2 sh -c \
		'echo "$API_KEY $1"' - --hf-token=hunter3 --steps 7
	[[ $output == 'hunter2 --hf-token=hunter3' ]]
	never_said hunter
	run -1 grep hunter run.*
	jq_holds '.command[-3:] == ["--hf-token=***", "--steps", "7"]' run.json
}
