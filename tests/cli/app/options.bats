# The command line of a plain run.
# shellcheck disable=SC2154 # bats's "run" sets lines

load ../helpers

setup_file() {
	make_machine 2 2 2
	set_times 8 0 0
	set_interrupts "$(echo {0..7})" 'NMI: 0 0 0 0 0 0 0 0'
	add_idle_states 0 C1 C6
	add_zone 0 package-0
	add_zone 1 package-1
}

setup() {
	export ROOT=$BATS_FILE_TMPDIR/root
	cd "$BATS_TEST_TMPDIR" || return
}

look() {
	on_tree -i 1ms -n 1 "$@"
	succeeded
}

# refused QUOTED ARGUMENT...
refused() {
	on_tree -o old.csv -o new.csv "${@:2}"
	exited 2
	said "$1"
	[[ -z $output && $(<old.csv) == kept && ! -e new.csv ]]
}

@test "without options it takes one look of a second, at every CPU" {
	on_tree
	succeeded
	[[ ${lines[0]} == 'Intel Xeon Gold 6148: 2 packages, 4 cores, 8 CPUs' ]]
	[[ ${lines[1]} =~ ^[0-9:]{8}\ \ [1-9]\.[0-9]{3}\ s$ ]]
	[[ ${lines[-1]} =~ ^\ +1\ +1\ +7\  ]]
	never_printed Totals
}

@test "--count ends the run, and several samples end with their totals" {
	look --csv --interval 5MS --count=3
	cells_are irq '0 0 0'
	look -n 2
	printed 'in 2 samples'
}

@test "--by gives each row the ids that apply" {
	look --csv -s IRQ
	header_is time,elapsed_s,interval_s,irq
	look --csv -s IRQ --by Package
	header_is time,elapsed_s,interval_s,package,irq
	look --csv -s IRQ --by=core
	cells_are core '0 1 0 1'
	look --csv -s IRQ --by ' CPU'
	header_is time,elapsed_s,interval_s,package,core,cpu,irq
	look -S
	never_printed Package
}

@test "--cpu shows those CPUs, with their cores and packages" {
	measure --by cpu -c '6-7, 5' -- 'spend 0 1 1 2'
	cells_are cpu '5 6 7'
	cells_are core '0 1 1'
	cells_are pkg_j '2 - -'
}

@test "--show takes names, keys and categories as people type them, and sets their order" {
	look --csv --show 'busy%, irq'
	header_is time,elapsed_s,interval_s,busy_pct,irq
	look --csv -s NMI -s 'PKG_W,pct_idle,nmi'
	header_is time,elapsed_s,interval_s,nmi,pkg_w,pkg_j,idle_c1_pct,idle_c6_pct
}

@test "--hide and --enable change the defaults" {
	look --csv
	has_column irq
	lacks_column idle_c6_count
	look --csv --hide irq,power -e c6
	lacks_column irq
	lacks_column pkg_w
	has_column idle_c6_count
}

@test "a named column that is unavailable stays, empty, with one warning" {
	look --csv -n 2 --show IRQ,RAMWatt
	cells_are ram_w '- -'
	said_once 'RAMWatt cannot be measured'
}

@test "if nothing that was named, or something required, cannot be measured, nothing starts" {
	on_tree --show RAMWatt,IPC -o log.csv
	exited 1
	on_tree --require PkgWatt,RAMWatt -o log.csv -- touch ran
	exited 1
	said 'RAMWatt is required'
	[[ ! -e log.csv && ! -e ran ]]
	look --require pkgwatt
}

@test "a temperature does not pass for required power, nor the load for frequency" {
	export ROOT=$PWD/unprivileged
	make_machine 1 1 1
	set_times 1 0 0
	add_hwmon 1 coretemp coretemp.0 '1:Package id 0:63000'
	look --require temperature,Busy%
	for category in power frequency hwidle; do
		on_tree --require $category
		exited 1
		said "$category is required"
	done
}

@test "with nothing to measure the rows of ids still print, and it says what is missing" {
	ROOT=$PWD/bare make_machine 1 2 1
	look --sysroot bare
	[[ ${lines[-1]} =~ ^\ +1\ +1$ ]]
	said 'no power'
}

@test "--list gives each column's key, unit and scope, and whether this machine has it" {
	on_tree --list
	succeeded
	grep -E '^PkgWatt +pkg_w +W +package +yes: powercap$' <<<"$output"
	grep -E '^C6% +idle_c6_pct +% +cpu +yes' <<<"$output"
	grep -E '^IPC +ipc +ratio +cpu +no: .' <<<"$output"
}

@test "-J puts energy in the table, while logs have both anyway" {
	look -J
	printed Pkg_J
	never_printed PkgWatt
	look --Joules -f CSV
	has_column pkg_w
	has_column pkg_j
}

@test "--no-powercap leaves that source out, and --quiet the banner and notices" {
	look --no-powercap
	never_printed PkgWatt
	said '--no-powercap'
	look --no-powercap --no-msr --no-perf -q
	never_printed Xeon
	[[ -z $stderr ]]
}

@test "-o goes by each file's extension, else by -f, and leaves standard output empty" {
	look -o a.CSV -o b.txt --out c.log -f jsonl
	[[ -z $output && $(<a.CSV) == time,* && $(<b.txt) == Intel* && $(<c.log) == '{"time":'* ]]
}

@test "--help fits 50 lines of 80 columns, and --version names the program" {
	on_tree --help-all
	printed '--no-powercap'
	[[ $("$PWRSTAT" help) == "$("$PWRSTAT" --help)" && $("$PWRSTAT" help who) == 'Usage: pwrstat who'* ]]
	on_tree --help
	succeeded
	printed '-i, --interval T'
	(($(wc -L <<<"$output") <= 80 && $(wc -l <<<"$output") <= 50))
	on_tree --version
	[[ $output =~ ^pwrstat\ [0-9]+\.[0-9]+ ]]
}

@test "each subcommand's help opens with examples, fits, and has -f and -o" {
	for name in $("$PWRSTAT" --help | sed -nE '/^Subcommands/,/^$/s/^  ([a-z]+).*/\1/p'); do
		output=$("$PWRSTAT" "$name" --help)
		printed $'Examples:\n'"  pwrstat $name"
		printed '-f, --format'
		printed '-o, --out'
		printed "The manual is pwrstat-$name(8)."
		[[ -f $BATS_TEST_DIRNAME/../../../man/pwrstat-$name.8 ]]
		(($(wc -L <<<"$output") <= 80))
	done
	[[ $name ]]
}

@test "a bad value gives status 2 and is quoted, and no file is touched" {
	echo kept >old.csv
	for value in 0 nan inf -1 0.5ms 1,5 2x ''; do refused "'$value'" -i "$value"; done
	for value in 0 -1 1.5 99999999999999999999; do refused "'$value'" -n $value; done
	for value in 9999 8 3-1 x ''; do refused "'$value'" --cpu "$value"; done
	refused "'socket'" --by socket
	refused "'xml'" -f xml
	refused "'nowhere'" --sysroot nowhere
}

@test "a typo gets the nearest name, and other bad usage its cause" {
	echo kept >old.csv
	for option in --show --hide --enable --require; do
		refused "'PkgWat'; the nearest is 'PkgWatt'" $option PkgWat
	done
	refused "'--intreval'; the nearest is '--interval'" --intreval 1
	refused "'watts'; --list" --show watts
	refused "'--banana'; see --help" --banana
	refused 'pwrstat --turbostat' --num_iterations 1
	refused "'-Z'" -Z
	refused "'-i' needs a value" -i
	refused "'--csv=1'" --csv=1
	refused "'--runs'" --runs 3
	refused 'put -- before it' sleep 1
	refused 'followed by a command' --
	refused twice -o ./old.csv
}
