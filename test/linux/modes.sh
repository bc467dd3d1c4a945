# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# What the scenarios of connected mode share. Source helpers.sh first.

# tell COMMAND: gives it to the telemetry of the oldest DPDK program that runs.
tell() {
	socat -b 65536 -t "$WAIT_SECONDS" - UNIX-CONNECT:/run/dpdk/rte/dpdk_telemetry.v2,type=5 \
		< <(printf %s "$1")
}

# ask COMMAND: the same, and prints the answer alone.
ask() {
	tell "$1" | jq -ces '.[1][]'
}

# counted JQ_CONDITION: it must hold for the port's xstats.
counted() {
	ask /ethdev/xstats,0 | jq -ce "if $1 then true else with_entries(select(.value > 0)), false end"
}

# linux_mode datagram|connected: with the largest MTU that the mode allows.
linux_mode() {
	guest linux sh -c "echo $1 >/sys/class/net/ib0/mode"
	[ "$1" = datagram ] || guest linux ip link set ib0 mtu 65520
}

# uses_connections HOST ADDRESS: pings from that host, and their answers, must come to go by RC.
uses_connections() {
	local before
	before=$(ask /ethdev/xstats,0)
	wait_for "pings from $1 to go by RC" ping_goes_by_rc "$@" \
		"$(jq .rx_connected_packets <<<"$before")" "$(jq .tx_connected_packets <<<"$before")"
}

ping_goes_by_rc() {
	on "$1" ping -nq -c 1 -W 1 "$2" &&
		counted ".rx_connected_packets > $3 and .tx_connected_packets > $4"
}

# our_mode datagram|connected: returns once Linux has the new flag for both addresses.
our_mode() {
	local flag=00
	[ "$1" = datagram ] || flag=80
	expect_match "the answer to a switch" "$(ask "/ipoib/mode,0,$1")" "\"mode\":\"$1\""
	guest linux timeout "$WAIT_SECONDS" /usr/bin/sh -c \
		"until [ \$(ip neighbour | grep -cE '^($OURS4|$OURS6) .* lladdr $flag:') = 2 ]; do :; done" ||
		fail "Linux did not follow us to $1 mode: $(guest linux ip neighbour)"
}
