# Logs stay whole and plain whatever befalls them, and the table fits a real terminal.
# shellcheck disable=SC2016,SC2154 # inner shells expand their own words; "run" sets lines

load ../helpers

setup() {
	cd "$BATS_TEST_TMPDIR" || return
	make_machine 2 2 2
	set_interrupts "$(echo {0..7})" 'NMI: 0 0 0 0 0 0 0 0'
	add_zone 0 package-0
	add_zone 1 package-1
}

# is_whole FILE ROWS_IN_A_SAMPLE: one header, whole samples, equal rows and a last newline.
is_whole() {
	[[ -z $(tail -c 1 "$1") ]]
	awk -F, -v rows="$2" 'NR == 1 { n = NF } NF != n || (NR == 1) != /^time/ { bad = 1 }
		END { exit bad || NR == 1 || (NR - 1) % rows }' "$1"
}

await_lines() {
	timeout 30 sh -c 'until [ -f "$0" ] && [ "$(wc -l <"$0")" -ge "$1" ]; do sleep 0.01; done' "$@"
}

# in_terminal COLUMNS ROWS ARGUMENT...: sets $output to both streams, as a terminal gets them.
in_terminal() {
	local command
	printf -v command '%q ' "$PWRSTAT" --sysroot "$ROOT" -i 20ms -n 1 "${@:3}"
	output=$(script -qec "stty cols $1 rows $2; $command" /dev/null </dev/null | sed 's/\r$//')
}

@test "SIGTERM leaves every finished interval in a file or a pipe, in whole lines" {
	mkfifo pipe
	cat pipe >piped.csv &
	"$PWRSTAT" --sysroot "$ROOT" -q --csv --by cpu -i 1ms -o file.csv -o pipe 3>&- &
	await_lines file.csv 50
	kill -TERM $!
	wait $!
	wait
	is_whole file.csv 8
	cmp file.csv piped.csv
}

@test "a full disk is an error with status 1, for a log and for standard output" {
	on_tree --csv -i 1ms -o /dev/full
	exited 1
	said 'No space left on device'
	run --separate-stderr sh -c '"$@" >/dev/full' - "$PWRSTAT" --sysroot "$ROOT" -i 1ms
	exited 1
	said 'No space left on device'
}

@test "a file that fills up in mid-row keeps no torn row" {
	run bash -c 'ulimit -f 4; exec "$@"' - "$PWRSTAT" --sysroot "$ROOT" -q --by cpu -i 1ms -o log.csv
	exited 1
	printed 'File too large'
	is_whole log.csv 8
}

@test "a closed pipe ends the run quietly" {
	run --separate-stderr bash -o pipefail -c '"$@" | head -n 2' - \
		timeout 30 "$PWRSTAT" --sysroot "$ROOT" -q --csv -i 1ms
	succeeded
	[[ ${#lines[@]} == 2 && -z $stderr ]]
}

@test "a log that cannot be made is an error, and the others are left as they were" {
	echo kept >old.csv
	on_tree -o old.csv -o new.csv -o missing/log.csv
	exited 1
	said "'missing/log.csv': No such file"
	[[ $(<old.csv) == kept && ! -e new.csv ]]
}

@test "every row has the header's fields, with unavailable columns and without package figures" {
	measure --by cpu --show IPC,Pkg_J,IRQ,Pkg%pc6 -- 'spend 0 1 1 2' 'spend 0 3 1 4'
	is_whole "$LOG" 8
	cells_are pkg_j '1 - - - 2 - - - 3 - - - 4 - - -'
}

@test "a locale with decimal commas changes neither input nor output, and notices stay out" {
	printf '%s\n' LC_NUMERIC 'decimal_point ","' 'thousands_sep "."' 'grouping 3' 'END LC_NUMERIC' >source
	localedef -c -i source ./commas 2>/dev/null || true
	in_commas=(env -u LC_ALL LOCPATH="$PWD" LANG=C LC_NUMERIC=commas)
	[[ $("${in_commas[@]}" printf %.1f 1) == 1,0 ]] || skip 'localedef cannot make a locale here'
	run --separate-stderr "${in_commas[@]}" "$PWRSTAT" --sysroot "$ROOT" --csv -i 0.01 -n 1
	[[ ${#lines[@]} == 2 && ${lines[1]} =~ ^[0-9T:.-]+Z,[0-9]+\.[0-9]{6},[0-9]+\.[0-9]{6}, ]]
	said 'no frequency'
}

@test "on a terminal of 80 or 200 columns nothing wraps or scrolls away, with 8 CPUs or 64" {
	for cores in 2 16; do
		make_machine 2 $cores 2
		set_times $((4 * cores)) 0 0
		rm -f "$ROOT/proc/interrupts"
		add_idle_states 0 POLL C1 C1E C3 C6 C7s C8 C9 C10
		for size in 80:26 200:50; do
			NO_COLOR=1 in_terminal "${size%:*}" "${size#*:}"
			printed PkgWatt
			printed C10%
			(($(wc -L <<<"$output") <= ${size%:*} && $(wc -l <<<"$output") < ${size#*:})) ||
				complain "too large for $size"
		done
	done
	printed ' 1    15   63 '
}

@test "no column's name holds a space" {
	add_idle_states 0 POLL 'haltpoll idle'
	on_tree -q -i 1ms -n 1 --show 'haltpoll_idle%'
	printed ' haltpoll_idle%'
	on_tree -q -i 1ms -n 1 --csv --show 'haltpoll_idle%'
	printed ,idle_haltpoll_idle_pct
}

@test "phases with accents and wide characters line up" {
	printf '%s\n' 'Tiếng Việt' $'cafe\xcc\x81' 日本語 >marks
	LC_ALL=C on_tree -q --marks --show PkgWatt <marks
	printed $'\nPhase       Seconds'
	printed $'\nTiếng Việt    0.'
	printed $'\ncafe\xcc\x81          0.'
	printed $'\n日本語        0.'
}

@test "colour is for terminals only, and NO_COLOR turns it off" {
	TERM=xterm NO_COLOR='' in_terminal 80 24
	printed $'\e[1m'
	TERM=xterm NO_COLOR=1 in_terminal 80 24
	printed PkgWatt
	never_printed $'\e'
	on_tree -i 1ms -n 1
	printed PkgWatt
	never_printed $'\e'
}
