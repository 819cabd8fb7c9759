# Who takes the service's counts. Its step is so long here that the real clock cannot matter.

load ../helpers

STEPS=run/pwrstat/pwrstat.steps

# The last step has just ended, and had 80 W.
publish() {
	local now_ns
	now_ns=$(awk '{ printf "%.0f", $1 * 1e9 }' /proc/uptime)
	make_machine 1 1 1
	put "$STEPS" "pwrstat-steps 1 600000000000 $now_ns 600000000000 0 0
pkg_energy -
pkg_energy 0 1 96000000000 48000000000"
	chmod -R go-w "$ROOT/run"
}

@test "top shows the last step's watts, and when that ended" {
	local screen=(tmux -S "$BATS_TEST_TMPDIR/tmux") tries=100
	publish
	"${screen[@]}" new-session -d -x 80 -y 24 "$PWRSTAT" --sysroot "$ROOT" top -i 0.2
	until output=$("${screen[@]}" capture-pane -p) && [[ $output == *80.0* ]] || ((!tries--)); do
		sleep 0.1
	done
	"${screen[@]}" kill-server
	printed "watts of 600 s to "
	printed "80.0"
}

@test "a short row has no joules, also where a table shows watts" {
	publish
	on_tree -S -i 0.1 -n 1 --show PkgWatt,Pkg_J
	[[ $output =~ "600 s to "[0-9:]+\ +80.00\ +-$ ]] || complain "expected watts alone"
	said "logs need -i 1200"
}

@test "what needs fine readings does not take them from the service" {
	publish
	on_tree who -i 0.1 -n 1 --idle-watts 1
	said "there are no watts"
	on_tree bench -r 2 --fail-if 'pkg_j>+3%' true true
	exited 1
	said "cannot be measured"
}
