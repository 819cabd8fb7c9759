# Builds a made-up machine under $ROOT with ../trees.py, and changes it. Paths are relative to $ROOT.
# Files are always rewritten in place, since pwrstat keeps them open, and are never empty meanwhile.
# The functions are exported, so that a command that pwrstat runs can call them too.

export ROOT=${BATS_TEST_TMPDIR:-$BATS_FILE_TMPDIR}/root
export CPUS=sys/devices/system/cpu POWERCAP=sys/class/powercap HWMON=sys/class/hwmon
export PMUS=sys/bus/event_source/devices SUPPLIES=sys/class/power_supply
TREE_BUILDER=$(realpath "${BASH_SOURCE[0]%/*}/../trees.py")
export TREE_BUILDER

# build PART ARGUMENT...
build() {
	"$TREE_BUILDER" "$ROOT" "$@"
}

# Bats traces every command, which makes loops a hundred times slower. For use in a subshell.
untraced() {
	trap - DEBUG
}

# overwrite FILE TEXT: as overwrite() of trees.py, which takes too long to start.
overwrite() {
	local old='' new=$2$'\n' LC_ALL=C
	[[ ! -s $1 ]] || IFS= read -rd '' old <"$1" || true
	[[ -z $old ]] || ((${#new} <= ${#old})) || printf '%*s' $((${#new} - ${#old})) '' >>"$1"
	if [[ -z $old || ($2 != *$'\n'* && ${#new} -ge ${#old}) ]]; then
		printf %s "$new" 9<>"$1" >&9 # "export -f" loses the 1 of "1<>"
	else # bash would write each line apart
		printf '%-*s' ${#old} "$new" | dd of="$1" obs=1M conv=notrunc status=none
		truncate -s ${#new} "$1"
	fi
}

# put PATH LINE [PATH LINE]...
put() (
	untraced
	local i path folders=()
	for ((i = 1; i <= $#; i += 2)); do
		path=$ROOT/${!i}
		[[ -d ${path%/*} ]] || folders+=("${path%/*}")
	done
	((${#folders[@]} == 0)) || mkdir -p "${folders[@]}"
	while (($#)); do
		overwrite "$ROOT/$1" "$2"
		shift 2
	done
)

# put_in FOLDER NAME=LINE...
put_in() (
	untraced
	local pair files=()
	for pair in "${@:2}"; do files+=("$1/${pair%%=*}" "${pair#*=}"); done
	put "${files[@]}"
)

# advance PATH AMOUNT [PATH AMOUNT]...: adds to the number in each file.
advance() (
	untraced
	while (($#)); do
		put "$1" $(($(<"$ROOT/$1") + $2))
		shift 2
	done
)

# place_cpus 'CPU PACKAGE CORE SIBLINGS [DIE]'...: topology files only; see set_online.
place_cpus() {
	build places "$@"
}

set_online() {
	put "$CPUS/online" "$1"
}

# make_machine PACKAGES CORES_EACH THREADS_EACH: a Xeon whose sibling CPUs have adjacent numbers.
# It has a topology and /proc/cpuinfo, and nothing to measure yet.
make_machine() {
	build xeon "$@"
}

# set_cpuinfo VENDOR FAMILY MODEL FLAGS NAME
set_cpuinfo() {
	build cpuinfo "$1" "$2" "$3" "msr $4" "$5"
}

# set_intel MODEL [FLAGS]
set_intel() {
	set_cpuinfo GenuineIntel 6 "$1" "${2-aperfmperf dtherm pts ida}" \
		'Intel(R) Xeon(R) Gold 6148 CPU @ 2.40GHz'
}

# set_amd [FLAGS]
set_amd() {
	set_cpuinfo AuthenticAMD 0x19 0x01 "${1-aperfmperf rapl}" 'AMD EPYC 7313 16-Core Processor'
}

set_arm() {
	put proc/cpuinfo $'processor\t: 0\nCPU implementer\t: 0x41'
}

# set_stat 'CPU USER NICE SYSTEM IDLE IOWAIT IRQ SOFTIRQ STEAL GUEST GUEST_NICE'...
set_stat() {
	build stat "$@"
}

# set_times COUNT BUSY IDLE: /proc/stat with the same ticks for CPUs 0 to COUNT - 1.
set_times() (
	untraced
	local cpu rows=()
	for ((cpu = 0; cpu < $1; cpu++)); do rows+=("$cpu $2 0 0 $3 0 0 0 0 0 0"); done
	set_stat "${rows[@]}"
)

# set_interrupts 'CPU CPU...' 'LABEL: COUNT COUNT... WORDS'...
set_interrupts() {
	build interrupts "$@"
}

# add_zone ID NAME [ENERGY_UJ [RANGE_UJ]]. The ID is "0", "0:1" or "mmio:0".
add_zone() {
	build zone "$@"
}

# zone ID: prints its folder.
zone() {
	if [[ $1 == mmio:* ]]; then echo "$POWERCAP/intel-rapl-$1"; else echo "$POWERCAP/intel-rapl:$1"; fi
}

# spend ID JOULES [ID JOULES]...: whole joules. pwrstat takes more than 200 J at once for a fault.
spend() (
	untraced
	while (($#)); do
		advance "$(zone "$1")/energy_uj" "$2 * 1000000"
		shift 2
	done
)

# set_limit ID LONG_TERM_WATTS [SHORT_TERM_WATTS]
set_limit() {
	put_in "$(zone "$1")" constraint_0_name=long_term constraint_0_power_limit_uw=$(($2 * 1000000)) \
		constraint_1_name=short_term constraint_1_power_limit_uw=$((${3:-$2} * 1000000))
}

# add_hwmon NUMBER NAME DEVICE [INDEX:LABEL:MILLIDEGREES]...
# For example: add_hwmon 1 coretemp coretemp.0 '1:Package id 0:63000' '2:Core 0:61000'
add_hwmon() {
	build hwmon "$@"
}

# add_idle_states 'CPU CPU...' NAME...: state0 onwards, with all counts at 0.
add_idle_states() {
	build idle_states "$@"
}

# set_cpufreq 'CPU CPU...' NAME=LINE..., such as scaling_cur_freq=2400000
set_cpufreq() (
	untraced
	local cpu pair files=()
	for cpu in $1; do
		for pair in "${@:2}"; do files+=("$CPUS/cpu$cpu/cpufreq/${pair%%=*}" "${pair#*=}"); done
	done
	put "${files[@]}"
)

# set_msr CPU ADDRESS VALUE [ADDRESS VALUE]...
# A register is the 8 bytes at its address in a sparse file, so those less than 8 apart overlap, as
# APERF and MPERF do; the later write wins. Beyond the last one, reads fail as for a missing MSR.
set_msr() (
	untraced
	local bit bytes folder=$ROOT/dev/cpu/$1
	[[ -d $folder ]] || mkdir -p "$folder"
	shift
	while (($#)); do
		bytes=
		for ((bit = 0; bit < 64; bit += 8)); do
			printf -v bytes '%s\\x%02x' "$bytes" $((($2) >> bit & 255))
		done
		printf %b "$bytes" |
			dd of="$folder/msr" bs=8 oflag=seek_bytes seek=$(($1)) conv=notrunc status=none
		shift 2
	done
)

export -f build untraced overwrite put put_in advance place_cpus set_online set_stat set_times \
	set_interrupts add_zone zone spend set_limit add_hwmon add_idle_states set_cpufreq set_msr
