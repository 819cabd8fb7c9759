#!/usr/bin/env bats
# The packages are installed into scratch roots, never into this system.
# shellcheck disable=SC2030,SC2031,SC2154 # bats's "run" sets output

load ../cli/helpers

setup_file() {
	export BUILT=$BATS_TEST_DIRNAME/../../build PATH=$PATH:/usr/sbin
	cd "$BATS_TEST_DIRNAME/../.." || return
	make -s -j"$(nproc)" deb rpm static
}

# as_root COMMAND...
as_root() {
	if ((EUID == 0)); then "$@"; else unshare --map-root-user "$@"; fi
}

# measures COMMAND...: that pwrstat finds the 7 J that are spent in the tree.
measures() {
	make_machine 1 1 1
	add_zone 0 package-0
	PWRSTAT=$1 measure -- 'spend 0 7'
	cells_are pkg_j 7
}

is_hardened() {
	run readelf -W --program-headers --dynamic "$1"
	printed GNU_RELRO
	printed 'Flags: NOW PIE'
	[[ $(grep GNU_STACK <<<"$output") == *' RW  '* ]]
}

@test "each .deb passes lintian" {
	lintian --allow-root --fail-on error "$BUILT"/*pwrstat*.deb
}

@test "the .deb installs without privilege or a service, runs, and purges cleanly" {
	local system=$BATS_TEST_TMPDIR/system
	local dpkg=(dpkg --root="$system" --log=/dev/null --force-depends --force-script-chrootless
		--force-not-root --force-bad-path --path-include='*')
	mkdir -p "$system"/var/lib/dpkg/{info,updates}
	touch "$system/var/lib/dpkg/status"
	"${dpkg[@]}" --install "$BUILT"/pwrstat_*.deb
	measures "$system/usr/bin/pwrstat"
	is_hardened "$system/usr/bin/pwrstat"
	run readelf -W --dyn-syms "$system/usr/bin/pwrstat"
	printed __stack_chk_fail
	printed __snprintf_chk
	[[ $(ls "$system/usr/bin") == pwrstat && ! -e $system/etc ]]
	[[ -z $(getcap -r "$system" && find "$system/usr" -type f -perm /6000) ]]
	[[ -f $system/usr/share/man/man7/pwrstat-prometheus.7.gz ]]

	systemctl --root="$system" enable pwrstat
	"${dpkg[@]}" --purge pwrstat
	[[ -z $(find "$system" -path "$system/*pwrstat*") ]]
}

@test "the .rpm's program runs, and it has no capability" {
	cd "$BATS_TEST_TMPDIR"
	rpm2archive - <"$(echo "$BUILT"/pwrstat-*.rpm)" | tar -xz
	measures "$PWD/usr/bin/pwrstat"
	is_hardened usr/bin/pwrstat
	run rpm --dbpath "$PWD/db" -qp --queryformat '[%{FILEMODES:perms} %{FILECAPS} %{FILENAMES}\n]' \
		"$BUILT"/pwrstat-*.rpm
	printed '-rwxr-xr-x (none) /usr/bin/pwrstat'
	printed /usr/lib/systemd/system/pwrstat.service
}

@test "the static program runs in an empty root, and loads no name service module" {
	local empty=${ROOT%/*}/empty
	as_root true || skip "chroot needs root or user namespaces"
	measures "$BUILT/static/pwrstat"
	is_hardened "$BUILT/static/pwrstat"
	install -D -t "$empty" "$BUILT/static/pwrstat"
	run as_root chroot "$empty" /pwrstat --version
	succeeded
	printed 'pwrstat '
	cp -a "$ROOT" "$empty/tree"
	run as_root chroot "$empty" /pwrstat --sysroot /tree -i 0.01 -n 1
	succeeded
	printed 'Intel Xeon Gold 6148'

	run strace -e trace=%file "$BUILT/static/pwrstat" --user 'no one'
	exited 2
	printed /etc/passwd
	printed 'there is no such user'
	never_printed libnss
}

@test "the static program's notices hold each library's licence" {
	output=$(<"$BUILT/static/NOTICES")
	printed 'The pwrstat authors'
	printed 'GNU LESSER GENERAL PUBLIC LICENSE'
	printed 'Andrew G. Morgan'
	printed 'Petri Lehtinen'
	[[ $(uname -m) != *86* ]] || printed 'Veselin Georgiev'
}

@test "make uninstall removes what make install put in, and the unit finds the program" {
	local stage=$BATS_TEST_TMPDIR/stage
	cd "$BATS_TEST_DIRNAME/../.."
	make -s install DESTDIR="$stage"
	grep -q '^ExecStart=/usr/local/bin/pwrstat ' "$stage/usr/local/lib/systemd/system/pwrstat.service"
	make -s uninstall DESTDIR="$stage"
	[[ -z $(find "$stage" ! -type d) ]]
}

@test "systemd-analyze scores the unit 2.0 or better, and knows each of its settings" {
	run systemd-analyze security --offline=true --threshold=20 \
		"$BATS_TEST_DIRNAME/../../scripts/fleet/pwrstat.service"
	succeeded
	printed 'Overall exposure level'
	never_printed ignoring
}

# zsh_completes LINE EXPECTED: a real zsh makes that of the line at a tab.
zsh_completes() {
	install -D "$BATS_TEST_DIRNAME/../../scripts/completion/pwrstat.zsh" functions/_pwrstat
	# shellcheck disable=SC2016
	PATH=${PWRSTAT%/*}:$PATH run timeout 20 zsh -fc '
		zmodload zsh/zpty
		zpty shell zsh -fi
		zpty -w shell "fpath=(\$PWD/functions \$fpath); autoload compinit; compinit -uD; bindkey -e"
		zpty -w shell "show() { print -r -- \$BUFFER >line; exit }; zle -N show; bindkey ^T show"
		zpty -w shell "PS1=re\${:-}ady"
		zpty -r shell _ "*ready*"
		zpty -w -n shell "$1"$'\''\t\C-t'\''
		while zpty -r shell _; do :; done
		cat line && rm line' - "$1"
	[[ ${output%[ ,]} == "$2" ]] || complain "expected: $2"
}

@test "zsh completes subcommands, options, formats, columns and categories" {
	cd "$BATS_TEST_TMPDIR"
	zsh_completes 'pwrstat be' 'pwrstat bench'
	zsh_completes 'pwrstat bench --warm' 'pwrstat bench --warmup='
	zsh_completes 'pwrstat -q -f pr' 'pwrstat -q -f prom'
	zsh_completes 'pwrstat --show=IPC,pkgw' 'pwrstat --show=IPC,PkgWatt'
	zsh_completes 'pwrstat -e temper' 'pwrstat -e temperature'
}
