# For "load terminal": waiting for what happens in the background, and an 80-column terminal.

# eventually COMMAND...: until it succeeds, for up to 20 s.
eventually() (
	untraced
	local deadline=$((SECONDS + 20))
	until "$@"; do
		((SECONDS < deadline)) || { echo "never came true: $*" >&2 && return 1; }
		sleep 0.01
	done
)

# has_lines FILE COUNT: at least that many.
has_lines() {
	[[ -e $1 ]] && (($(wc -l <"$1") >= $2))
}

terminal() {
	tmux -f /dev/null -S "$BATS_TEST_TMPDIR/tmux" "$@"
}

# open_terminal ARGUMENT...: runs pwrstat on the tree. "ended STATUS" shows when it has.
open_terminal() {
	# shellcheck disable=SC2016
	terminal new-session -d -x 80 -y 60 bash -c 'trap : INT; "$@"; echo "ended $?"; read -r' - \
		"$PWRSTAT" --sysroot "$ROOT" "$@"
}

# A hang-up will not do. A pwrstat with a log takes it for rotation, and LeakSanitizer spins for
# ever if the SIGCONT that comes with it arrives during its check.
kill_pane() {
	terminal set-option -g remain-on-exit on
	pkill -KILL -s "$(terminal display-message -p '#{pane_pid}')" || true
}

# run_instead COMMAND...: in the terminal that is open.
run_instead() {
	kill_pane
	terminal respawn-pane -k "$@"
}

close_terminal() {
	terminal has-session 2>/dev/null || return 0
	kill_pane
	terminal kill-server
}

# Lines that the terminal had to wrap are joined, so that they show as too long.
screen_text() {
	terminal capture-pane -p -J | sed 's/ *$//'
}

screen_has() {
	screen_text | grep -qE -- "$1"
}

# see PATTERN: waits for it, puts the screen in $output, and checks that all of that fits.
see() {
	eventually screen_has "$1" || { screen_text && return 1; }
	output=$(screen_text)
	! grep -qE '^.{81}' <<<"$output" || complain "a line is wider than the terminal"
}
