#compdef pwrstat
# Completes pwrstat's command line from what its own --help-all and --list say.

# _pwrstat_section HEADING: sets $reply to the entries under that heading of $help, one line each.
_pwrstat_section() {
	local text=${${(M)help:#*$'\n'$1*}#*$'\n'$1*$'\n'}
	text=${${text%%$'\n\n'*}//$'\n'       ##/  }
	reply=(${${(f)text}## #})
}

# _pwrstat_entries HEADING
_pwrstat_entries() {
	_pwrstat_section $1
	reply=(${${reply:#-*}/ ##/:})
	_describe ${(L)1} reply
}

_pwrstat_columns() {
	local help=$($program --help-all)
	local -a names=($($program --list 2>/dev/null | awk 'NR > 1 && !/STATE/ { print $1, $2 }'))
	_pwrstat_section Categories
	names+=(${=reply//,/})
	compset -P '*,'
	_wanted columns expl column compadd -M 'm:{a-zA-Z}={A-Za-z}' -q -S , -a names
}

_pwrstat() {
	local program=${~words[1]} help entry letter name value action about
	local -a reply expl specs match mbegin mend
	integer dashes=$words[(i)--]

	if ((dashes < CURRENT)); then
		shift $dashes words
		((CURRENT -= dashes))
		_normal
		return
	fi
	help=$($program --help-all 2>/dev/null) || return
	_pwrstat_section Subcommands
	reply=(${reply%% *})
	if ((CURRENT > 2 && $reply[(Ie)$words[2]])); then
		help=$($program $words[2] --help-all 2>&1)
		shift words
		((CURRENT--))
		[[ ${help%%$'\n'*} != *FILE* ]] || specs=('*:file:_files')
	elif ((CURRENT == 2)); then
		specs=('1:subcommand:{_pwrstat_entries Subcommands}')
	fi
	_pwrstat_section Options
	for entry in $reply; do
		[[ $entry =~ '^((-.), )?(--[[:alpha:]-]+)( [A-Z=]+|\[=[A-Z]+\])? +(.*)' ]] || continue
		letter=$match[2] name=$match[3] value=${match[4]# } about="[${match[5]//[\[\]]/}]"
		case "$name $value" in
		'--cpu LIST' | '--gpu LIST') action=' ' ;;
		*' LIST' | *' COLUMN') action=_pwrstat_columns ;;
		*' FORMAT') action='{_pwrstat_entries Formats}' ;;
		*' LEVEL') action='(cpu core l3 type node die package system device)' ;;
		*' WHAT') action='(name process unit container pod namespace cgroup user)' ;;
		*' FILE') action=_files ;;
		*' CMD' | *' SHELL') action=_command_names ;;
		*' DIR') action='_files -/' ;;
		'--user NAME') action=_users ;;
		*) action=' ' ;;
		esac
		case $value in
		'') specs+=("*$name$about" ${letter:+"*$letter$about"}) ;;
		\[*) specs+=("*$name=-${about}::file:_files") ;;
		*) specs+=("*$name=$about:$value:$action" ${letter:+"*$letter+$about:$value:$action"}) ;;
		esac
	done
	_arguments -s : $specs
}

_pwrstat "$@"
