# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Bash completion for ipoibctl. Interfaces and hosts come from the running gateway.

# _ipoibctl_names COMMAND [OPTION...]: the first column of its table.
_ipoibctl_names() {
	ipoibctl "$@" 2>/dev/null | awk 'NR > 1 && !seen[$1]++ { print $1 }'
}

_ipoibctl() {
	local current=${COMP_WORDS[COMP_CWORD]} choices='' given=() socket=() i
	for ((i = 1; i < COMP_CWORD; i++)); do
		case ${COMP_WORDS[i]} in
		--socket) socket=(--socket "${COMP_WORDS[++i]}") ;;
		--count) ((++i)) ;;
		--*) ;;
		*) given+=("${COMP_WORDS[i]}") ;;
		esac
	done
	case ${COMP_WORDS[COMP_CWORD - 1]},$current,${given[0]:-},${#given[@]} in
	--socket,* | *,capture,2)
		mapfile -t COMPREPLY < <(compgen -f -- "$current")
		return
		;;
	--count,*) ;;
	*,-*) choices='--socket --json --count --help --version' ;;
	*,0) choices='interfaces neighbors routes groups stats host resolve mode reload capture' ;;
	*,mode,1 | *,capture,1 | *,resolve,2) choices=$(_ipoibctl_names interfaces "${socket[@]}") ;;
	*,mode,2) choices='datagram connected' ;;
	*,resolve,1) choices=$(_ipoibctl_names neighbors "${socket[@]}") ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o filenames -F _ipoibctl ipoibctl
