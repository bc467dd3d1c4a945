#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# IPoIB hosts that ask for the gateway's address, but get no place in its neighbour table.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

softib up
two_gateways_prepare
start_edge 1
start_tap_host stranger n2 198.18.0.1/24
ip -n stranger route add 192.0.2.1 dev eth0

is_resolved() {
	ip -n stranger neighbor show 192.0.2.1 nud reachable | grep lladdr
}

step "ARP from another subnet is answered, more often than handles can wait for release"
for _ in {1..40}; do
	ip -n stranger neighbor flush all
	ip netns exec stranger bash -c 'echo >/dev/udp/192.0.2.1/9'
	wait_for "the gateway's answer" is_resolved
done
counted gw1 ib0 '.counters.arp_replies_sent >= 40 and .drops.no_peer_handle == 0'
expect_equal "neighbours" "$(ctl gw1 --json neighbors | jq '[.neighbors[] | select(.address == "198.18.0.1")]')" '[]'

stop_testpmd stranger
stop_gateway gw1
softib down
