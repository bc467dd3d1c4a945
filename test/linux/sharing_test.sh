#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The driver and Linux on one port, for which the SA keeps one membership of each group.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# has_state MGID_END EXTENDED_REGEX: the port's JoinState at the SA, or "none".
has_state() {
	local state
	state=$(softib exec n3 saquery --smkey 1 MCMR --mgid "ff12:401b:ffff::$1" --gid "$gid" |
		sed -n 's/.*JoinState\.*0x//p') || return
	echo "${state:-none}"
	[[ ${state:-none} =~ ^($2)$ ]]
}

await_state() {
	wait_for "JoinState $2 in group $1" has_state "$@"
}

# group HOST add|delete NUMBER: the group 224.1.0.NUMBER, whose MGID ends in 1:NUMBER.
group() {
	on "$1" ip address "$2" "224.1.0.$3/32" dev "$(interface_of "$1")" autojoin
}

softib up
gid=$(status .nodes.n1.gid)
boot_guest linux n1
await_guest linux
guest_link_up linux ib0 $LINUX4/24
start_tap_host host n1 $OURS4/24
start_tap_host second n1 192.0.2.3/24

step "Linux joins one group before us and one after, and another process shares a third"
group linux add 1
await_state 1:1 1
for number in 1 2 3 4; do
	group host add $number
done
group second add 3
await_state 1:2 3
group linux add 2
await_state 1:2 1
await_state 1:3 3
await_state 1:4 3

step "we leave only what nobody else uses"
stop_testpmd host
await_state 1:4 none
has_state 1:1 1
has_state 1:2 1
has_state 1:3 3

step "the port stays in the broadcast group when Linux leaves"
# OpenSM drops non-members with a group's last full member.
start_testpmd other n2 --vdev net_ipoib -- --forward-mode=rxonly
logged other 'link up'
await_state ffff:ffff 3
guest linux ip link set ib0 down
await_state 1:1 none
has_state ffff:ffff '2|3'

stop_testpmd second
has_state 1:3 none
stop_testpmd other
stop_guest linux
softib down
