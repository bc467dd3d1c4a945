# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Checks on a gateway, for scenarios with and without a Linux guest.

# counted GATEWAY INTERFACE JQ_CONDITION: waits until the interface's stats meet the condition.
counted() {
	wait_for "$3 on $2" ctl_holds "$1" stats ".interface == \"$2\" and $3"
}

# neighbor_is GATEWAY ADDRESS JQ_CONDITION: waits until that neighbour meets the condition.
neighbor_is() {
	wait_for "$3 for $2" ctl_holds "$1" neighbors ".address == \"$2\" and $3"
}

# lists_neighbor GATEWAY EXTENDED_REGEX: waits for such a row, since a next hop is often being probed.
lists_neighbor() {
	wait_for "a neighbour like '$2'" neighbors_match "$@"
}

neighbors_match() {
	local table
	table=$(ctl "$1" neighbors) && echo "$table" && grep -Eq -- "$2" <<<"$table"
}

# counter GATEWAY INTERFACE JQ_PATH: prints one number of the interface's stats.
counter() {
	ctl "$1" --json stats | jq ".stats[] | select(.interface == \"$2\") | $3"
}

# addresses_ready GATEWAY: waits until all links are up, and duplicate address detection has passed.
addresses_ready() {
	wait_for "the addresses of $1" all_usable "$1"
}

all_usable() {
	ctl "$1" --json interfaces | jq -e 'if all(.interfaces[]; .state == "up" and .unusable_addresses == {})
		then true else ., false end'
}

# from_example GATEWAY EXAMPLE LCORES SED_SCRIPT: writes GATEWAY.ini from a file in config/.
from_example() {
	sed -E "s/^options = .*/options = --no-huge -m 768 --lcores $(lab_lcores "$3")/; $4" \
		"$TOP/config/$2" >"$1.ini"
}

# start_flow HOST ADDRESS: pings in a steady stream, in which flow_lost_nothing finds any gap.
start_flow() {
	start flow ip netns exec "$1" ping -n -i 0.02 "$2"
	logged flow 'bytes from'
}

flow_lost_nothing() {
	local seen
	seen=$(grep -c 'bytes from' flow.log)
	wait_for "the flow to go on" awk "/bytes from/ { n++ } END { exit n < $seen + 5 }" flow.log
	kill "${LAB_PIDS[flow]}"
	expect_equal "gaps in the flow" \
		"$(awk -F 'icmp_seq=' '/bytes from/ && $2 + 0 != ++n { print; exit }' flow.log)" ""
}
