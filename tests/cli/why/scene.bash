# For "load scene": a small healthy machine, and the means to spoil it and to ask why.
# shellcheck disable=SC2154,SC2034

export CGROUPS=sys/fs/cgroup PCI=sys/bus/pci/devices

# Two CPUs, one on each core, which offer POLL, C1 and C6.
setup() {
	make_machine 1 2 1
	add_idle_states '0 1' POLL C1 C6
	put_in "$CPUS" cpuidle/current_driver=intel_idle cpu{0,1}/cpuidle/state2/{latency=170,residency=600}
	put proc/cmdline quiet proc/self/cgroup 0::/ "$CGROUPS/cpu.stat" ''
	set_times 2 0 0
}

teardown() {
	close_terminal
}

QUIET='set_times 2 3 297'
LOADED='set_times 2 300 0'

# why [OPTION]... STEP: one interval around the step. The report is in $output.
why() {
	local quiet=--quiet
	[[ $1 != --check ]] || quiet= # together they give one line
	on_tree why $quiet "${@:1:$#-1}" -- bash -ec "${!#}"
	[[ $status == [034] ]] || complain 'expected a report'
	output=$stderr
}

# verdict_is RULE VERDICT, of the JSON in $output.
verdict_is() {
	json_is ".findings[] | select(.id == \"$1\").verdict" "\"$2\""
}

# json_is FILTER EXPECTED, of the JSON in $output.
json_is() {
	[[ $(jq -c "(.. | numbers) *= 1 | $1" <<<"$output") == "$2" ]] || complain "$1: expected $2"
}

# set_latency MICROSECONDS [DEVICE]: as 32 bits, low byte first.
set_latency() {
	mkdir -p "$ROOT/dev"
	printf %b "$(printf '\\x%02x' $(($1 & 255)) $(($1 >> 8 & 255)) $(($1 >> 16 & 255)) $(($1 >> 24)))" \
		>"$ROOT/dev/${2:-cpu_dma_latency}"
}

# add_process PID NAME FILE: a process that has that file open.
add_process() {
	put "proc/$1/comm" "$2"
	mkdir "$ROOT/proc/$1/fd"
	ln -s "$3" "$ROOT/proc/$1/fd/9"
}

# add_pci ADDRESS CLASS DRIVER [NAME=LINE]...
add_pci() {
	put_in "$PCI/$1" class="$2" "${@:4}"
	[[ -z $3 ]] || ln -s "../../drivers/$3" "$ROOT/$PCI/$1/driver"
}

# add_express ADDRESS LINK_CONTROL: an endpoint whose link supports L1, as its second capability.
add_express() {
	printf '%052d@%011d\001P%014d\020\0\002\0%08d\0\010\0\0%b%0159d' 0 0 0 0 "$2" 0 |
		tr 0 '\0' >"$ROOT/$PCI/$1/config"
}
