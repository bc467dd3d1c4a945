# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Bash completion for softib. Commands and faults come from its help, nodes from the running fabric.

_softib_commands() {
	softib --help | awk '/^Faults/ { exit } /^  [a-z]/ { print $1 }'
}

_softib_faults() {
	softib --help | sed -nE '/^Faults/,/^$/ { s/^  ([a-z]([^ ]| [^ ])*).*/\1/p }' |
		tr , '\n' | awk '{ print $1 }'
}

_softib_nodes() {
	softib status --json 2>/dev/null | jq -r '.nodes | keys[]' 2>/dev/null
}

_softib() {
	local current=${COMP_WORDS[COMP_CWORD]} choices=''
	case $COMP_CWORD,${COMP_WORDS[1]},$current in
	1,*) choices="$(_softib_commands) --help --version" ;;
	*,up,-*) choices=--partitions ;;
	2,status,*) choices=--json ;;
	2,sm,*) choices='stop start restart failover' ;;
	2,exec,* | 2,link,* | 2,adapter,* | 2,guid,* | 2,lid,* | 2,fault,*) choices=$(_softib_nodes) ;;
	3,link,* | 3,trunk,*) choices='up down' ;;
	3,adapter,*) choices='remove insert' ;;
	4,adapter,*) [ "${COMP_WORDS[3]}" != insert ] || choices='infiniband ethernet' ;;
	4,fault,*) [ "${COMP_WORDS[3]}" != congestion ] || choices='on off' ;;
	4,lid,*) choices=--quiet ;;
	3,fault,*) choices=$(_softib_faults) ;;
	3,exec,*) choices=$(compgen -c -- "$current") ;;
	esac
	mapfile -t COMPREPLY < <(compgen -W "$choices" -- "$current")
}

complete -o default -F _softib softib
