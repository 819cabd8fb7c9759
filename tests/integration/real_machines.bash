# The trees of real machines that lie beside the project, with their counts in expected.tsv.
# shellcheck disable=SC2154 # bats's "run" sets status and output

DATA=${BASH_SOURCE[0]%/*}/../../../shared/data

# for_each_machine CHECK: runs it with $ROOT, $packages, $cores, $cpus and $online set.
for_each_machine() {
	local name count=0
	[[ -f $DATA/expected.tsv ]] || skip "there are no trees of real machines in ../shared/data"
	while IFS=$'\t' read -r -u 4 name packages cores cpus online _; do
		ROOT=$BATS_SUITE_TMPDIR/machines/$name
		[[ -d $ROOT ]] || { mkdir -p "$ROOT" && tar -xf "$DATA/sysroots/$name.tar.gz" -C "$ROOT"; }
		echo "on $name:"
		"$1"
		count=$((count + 1))
	done 4< <(tail -n +2 "$DATA/expected.tsv")
	((count > 0))
}

info_has_the_counts() {
	on_tree info --json
	succeeded
	output=$(jq -r '.topology | "\(.packages) \(.cores) \(.cpus) \(.online)"' <<<"$output")
	[[ $output == "$packages $cores $cpus $online" ]] ||
		complain "expected $packages $cores $cpus $online"
}

# rows_are LEVEL COUNT: there are so many rows, and their ids tell them apart.
rows_are() {
	on_tree -f jsonl --by "$1" -i 1ms -n 1
	succeeded
	[[ $(jq -s 'map([.package, .core, .cpu]) | length, (unique | length)' <<<"$output") == \
		"$2"$'\n'"$2" ]] || complain "expected $2 distinct rows by $1"
}

samples_have_the_counts() {
	local range numbers=()
	rows_are package "$packages"
	rows_are core "$cores"
	rows_are cpu "$cpus"
	for range in ${online//,/ }; do numbers+=("$(seq "${range%-*}" "${range#*-}")"); done
	diff <(jq .cpu <<<"$output" | sort -n) <(printf '%s\n' "${numbers[@]}")
}
