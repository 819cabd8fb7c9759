# Completes pwrstat's command line from what its own --help-all and --list say.

# _pwrstat_section HEADING: the entries under that heading of the help on standard input.
_pwrstat_section() {
	sed -nE "/^$1/,/^\$/s/^  ([^ ]+).*/\\1/p"
}

# _pwrstat_offer PREFIX TYPED: the words on standard input that start so, in any letter case.
_pwrstat_offer() {
	local word
	while read -r word; do
		[[ ${word,,} != "${2,,}"* ]] || COMPREPLY+=("$1$word")
	done
}

# _pwrstat_compgen ACTION TYPED
_pwrstat_compgen() {
	[[ $1 == user ]] || compopt -o filenames 2>/dev/null
	mapfile -t COMPREPLY < <(compgen -A "$1" -- "$2")
}

_pwrstat_columns() {
	"$1" --list 2>/dev/null | awk 'NR > 1 && !/STATE/ { print $1; print $2 }'
	"$1" --help-all | sed -nE '/^Categories/,/^$/{ /^  /p }' | tr -cs '[:alnum:]_' '\n' | grep .
}

# _pwrstat_value PROGRAM HELP OPTION TYPED. Fails if the option takes no value.
_pwrstat_value() {
	local entry last=${4##*,}
	[[ $3 =~ ^--?[[:alpha:]-]+$ ]] || return
	entry=$(grep -oE -m1 -- "^ +($3, --[[:alpha:]-]+|(-., )?$3) [A-Z=]+" <<<"$2") || return
	case $entry in
	*'--cpu LIST' | *'--gpu LIST') ;;
	*' LIST') _pwrstat_offer "${4%"$last"}" "$last" < <(_pwrstat_columns "$1") ;;
	*' COLUMN') _pwrstat_offer "" "$4" < <(_pwrstat_columns "$1") ;;
	*' FORMAT') _pwrstat_offer "" "$4" < <(_pwrstat_section Formats <<<"$2") ;;
	*' LEVEL') _pwrstat_offer "" "$4" < <(printf '%s\n' cpu core l3 type node die package system device) ;;
	*' WHAT') _pwrstat_offer "" "$4" < <(printf '%s\n' name process unit container pod namespace cgroup user) ;;
	*' FILE') _pwrstat_compgen file "$4" ;;
	*' CMD' | *' SHELL') _pwrstat_compgen command "$4" ;;
	*' DIR') _pwrstat_compgen directory "$4" ;;
	*'--user NAME') _pwrstat_compgen user "$4" ;;
	esac
	return 0
}

_pwrstat() {
	local program=${1/#\~\//$HOME/} typed=$2 option=$3 subcommand=() help i
	COMPREPLY=()
	for ((i = 1; i < COMP_CWORD; i++)); do
		[[ ${COMP_WORDS[i]} == -- ]] || continue
		if declare -F _command_offset >/dev/null; then
			_command_offset $((i + 1))
		elif ((COMP_CWORD == i + 1)); then
			_pwrstat_compgen command "$typed"
		else
			_pwrstat_compgen file "$typed"
		fi
		return
	done
	help=$("$program" --help-all 2>/dev/null) || return
	if ((COMP_CWORD == 1)); then
		_pwrstat_offer "" "$typed" < <(_pwrstat_section Subcommands <<<"$help")
	elif _pwrstat_section Subcommands <<<"$help" | grep -qxF -- "${COMP_WORDS[1]}"; then
		subcommand=("${COMP_WORDS[1]}")
		help=$("$program" "${subcommand[@]}" --help-all 2>&1)
	fi
	# Bash splits --option=value into three words.
	[[ $option != = ]] || option=${COMP_WORDS[COMP_CWORD - 2]}
	_pwrstat_value "$program" "$help" "$option" "$typed" && return
	if [[ $typed == -* ]]; then
		_pwrstat_offer "" "$typed" < <(sed -nE '/^Options/,$s/^  (-., |    )(--[[:alpha:]-]+).*/\2/p' <<<"$help")
	elif [[ ${help%%$'\n'*} == *FILE* ]]; then
		_pwrstat_compgen file "$typed"
	fi
}

complete -F _pwrstat pwrstat
