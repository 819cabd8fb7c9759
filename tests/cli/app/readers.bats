#!/usr/bin/env bats
# Readers that are slow or go away, and signals that come at a bad time.
# shellcheck disable=SC2016,SC2030,SC2031,SC2154

load ../helpers
load ../terminal
load logger

# Opens a FIFO as descriptor 5, and reads nothing. A label of this length fills it in 70 samples.
stall() {
	mkfifo "$1"
	exec 5<>"$1"
	printf -v long '%01000d' 0
}

is_stopped() {
	[[ $(ps -o state= -p "$1") == T ]]
}

is_gone() {
	[[ $(ps -o state= -p "$1") != [RSDT] ]]
}

@test "a reader that stands still delays no sample, and gets them all later" {
	stall pipe.csv
	start_logger -i 1ms --label "a=$long" -o pipe.csv -o log.csv -o run.json -- bash -c \
		'until (($(wc -l <log.csv) > 200)); do ((SECONDS < 30)) && sleep 0.01 || exit; done; spend 0 1' 5>&-
	eventually test -s run.json
	jq_holds '.samples >= 200' run.json
	timeout 20 head -c "$(wc -c <log.csv)" <&5 | cmp - log.csv
	wait "$logger"
}

@test "a reader that is far behind gets longer rows, which still add up" {
	stall pipe.jsonl
	for key in {a..z}{1,2}; do labels+=(--label "$key=$long"); done
	start_logger -i 1ms "${labels[@]}" -o pipe.jsonl -o log.csv -o run.json -- bash -c \
		'spend 0 0.1; until (($(wc -l <log.csv) > 120)); do ((SECONDS < 30)) && sleep 0.01 || exit; done' \
		5>&- 2>said
	eventually test -s run.json
	exec 6<pipe.jsonl 5>&-
	jq -se --slurpfile run run.json '$run[0] as $run | length < $run.samples and
		(map(.interval_s) | add - $run.elapsed_s | fabs) < 0.001' <&6
	wait "$logger"
	grep 'samples were merged' said
}

@test "a signal ends a run whose standard streams are blocked" {
	stall pipe
	"$PWRSTAT" --sysroot "$ROOT" -i 1ms --label "a=$long" --csv -o - -o log.csv >pipe 2>&1 3>&- &
	logger=$!
	eventually has_lines log.csv 100
	kill $logger
	eventually is_gone $logger
	wait "$logger" || status=$?
	exited 1
}

@test "a signal ends a subcommand whose report is not read, once its files are written" {
	stall pipe
	dd if=/dev/zero of=pipe oflag=nonblock bs=4096 2>/dev/null || true
	"$PWRSTAT" why --sysroot "$ROOT" -i 1ms -o - -o why.json >pipe 3>&- &
	logger=$!
	eventually test -s why.json
	kill $logger
	eventually is_gone $logger
}

@test "a reader that leaves ends only its own output, and that is said" {
	mkfifo pipe.csv
	head -n 2 pipe.csv >/dev/null 3>&- &
	on_tree -i 1ms -o pipe.csv -o log.csv -- bash -c \
		"until ((\$(wc -l <log.csv) > 50)) && ! grep -qs '^State:.[RS]' /proc/$!/status; do ((SECONDS < 30)) && sleep 0.01 || exit; done"
	exited 1
	said_once 'cannot write to pipe.csv: its reader has gone'
	has_lines log.csv 50
}

@test "a command that is stopped still gets a signal to end" {
	start_logger -- sh -c 'echo $$ >pid; kill -STOP $$' 2>/dev/null
	eventually test -s pid
	eventually is_stopped "$(<pid)"
	kill $logger
	eventually is_gone $logger
	wait "$logger" || status=$?
	exited 143
}

@test "totals that run on past the command, since pwrstat was stopped, say so" {
	start_logger -o run.json -o run.pwr -- sh -c 'echo $$ >pid; until [ -e go ]; do sleep 0.01; done'
	eventually test -s pid
	kill -STOP "$logger"
	eventually is_stopped $logger
	touch go
	eventually is_gone "$(<pid)"
	kill -CONT "$logger"
	wait "$logger"
	jq_holds '.complete == false and (.caveat | test("stopped"))' run.json
	"$PWRSTAT" replay -q -f json run.pwr | jq_holds '.complete == false'
}

@test "SIGUSR1 and SIGHUP during start-up do not kill it" {
	for signal in USR1 HUP; do
		ASAN_OPTIONS=detect_leaks=0 env --default-signal=HUP strace -o /dev/null -e getuid \
			-e inject=getuid:signal=$signal:when=1 \
			"$PWRSTAT" --sysroot "$ROOT" -q -i 1ms -n 2 -o log.csv
		has_lines log.csv 2
	done
}

@test "closing the terminal ends a logger" {
	terminal new-session -d -x 80 -y 24 bash --norc -i
	terminal send-keys "'$PWRSTAT' --sysroot '$ROOT' -i 1h -o log.csv -o run.json & echo \$! >pid; fg" Enter
	eventually test -s log.csv -a -s pid
	logger=$(<pid)
	terminal kill-server
	eventually is_gone "$logger"
	jq_holds '.samples == 1' run.json
}

@test "a terminal that takes no output stops neither top's log nor a signal to end" {
	cat >stall.py <<-'PYTHON'
		import fcntl, os, pty, struct, sys, termios
		pid, terminal = pty.fork()
		if not pid:
		    fcntl.ioctl(1, termios.TIOCSWINSZ, struct.pack("4H", 100, 400, 0, 0))
		    os.execvp(sys.argv[1], sys.argv[1:])
		print(pid, flush=True)
		os.waitpid(pid, 0)
	PYTHON
	TERM=xterm-256color python3 stall.py "$PWRSTAT" top --sysroot "$ROOT" -i 1ms -o log.csv >pid 3>&- &
	eventually test -s pid
	logger=$(<pid)
	for rows in {50..1000..50}; do
		eventually has_lines log.csv "$rows"
		kill -WINCH "$logger" # for a whole picture
	done
	kill "$logger"
	eventually is_gone "$logger"
}
