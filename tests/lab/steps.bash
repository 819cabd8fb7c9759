# shellcheck shell=bash
# The guest's half of harness.py. Each step is a bash of its own, run as root in the project's
# folder, with pwrstat on its PATH, the exported names below, and an empty folder $OUT whose files
# come back to the test.

export PWRSTAT=/tmp/bin/pwrstat PATH=/tmp/bin:$PATH
export CPUS=/sys/devices/system/cpu

# files_of PROGRAM...: the programs and their libraries.
files_of() {
	local programs
	mapfile -t programs < <(type -P "$@")
	{ printf '%s\n' "${programs[@]}" && ldd "${programs[@]}"; } | grep -o '/[^ :]*' | sort -u
}

# set_online 0|1 CPU...
set_online() {
	local cpu
	for cpu in "${@:2}"; do echo "$1" >"$CPUS/cpu$cpu/online"; done
}

# as_nobody [setpriv option]... COMMAND...
as_nobody() {
	setpriv --reuid 65534 --regid 65534 --clear-groups "$@"
}

# probe ADDRESS: one of the counters in silicon.c, such as wake-ups.
probe() {
	dd if=/dev/cpu/0/msr bs=8 count=1 iflag=skip_bytes skip=$(($1)) status=none |
		od -An -tu8 | tr -d ' '
}

export -f files_of set_online as_nobody probe
shell=(bash)

# in_memory PROGRAM...: gives the steps a root without host files, whose reads wake CPUs and take time.
in_memory() {
	local root=/run/memory folder
	for folder in /dev /proc /sys; do
		mkdir -p $root$folder && mount --rbind $folder $root$folder || exit
	done
	# Without what is mounted below it, since that may be the project's folder.
	mkdir $root/tmp && mount --bind /tmp $root/tmp || exit
	files_of pwrstat bash cat sleep "$@" | grep -vxF "$PWRSTAT" |
		xargs cp -rL --parents -t $root /etc/{passwd,group} /usr/lib/locale/C.utf8 || exit
	shell=(chroot "$root" bash)
}

# step NUMBER NAME SCRIPT. The console is shown when a boot hangs, and then names the step.
step() {
	local folder=/tmp/steps/$1
	echo "step $2" >/dev/console
	mkdir -p "$folder/out"
	chmod 1777 "$folder/out"
	OUT=$folder/out "${shell[@]}" -c "$3" >"$folder/stdout" 2>"$folder/stderr"
	echo $? >"$folder/status"
}

# An oops may kill only one process. It sets bit 7 of the kernel's taint.
send_results() {
	if (($(</proc/sys/kernel/tainted) & 128)); then dmesg | tail -n 100 >/tmp/steps/oops; fi
	tar -C /tmp/steps -I 'gzip -1' -c .
}

install -D build/pwrstat "$PWRSTAT" || exit
