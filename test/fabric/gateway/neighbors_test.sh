#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Ageing, probing and announcements, against Linux hosts.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

ethernet_gateway 1
cat >>gw.ini <<-EOF
	[neighbors]
	reachable_time = 300ms
	stale_time = 2s
	probe_interval = 200ms
EOF

step "the announcement corrects what a host had cached"
ip -n h1 neighbour add 198.51.100.1 lladdr 02:00:00:00:00:99 dev eth0 nud stale
start_gateway gw
own_mac=$(ctl gw --json interfaces | jq -r '.interfaces[0].link_address')
knows_gateway() {
	ip -n h1 neighbour show 198.51.100.1 | grep "$own_mac"
}
wait_for "h1 to learn $own_mac" knows_gateway

step "a neighbour that is not used goes stale, and is then forgotten"
answers h1 $HOST2
neighbor_is gw $HOST2 '.state == "stale"'
is_empty() {
	ctl gw --json neighbors | jq -e '.neighbors == []'
}
wait_for "the table to empty" is_empty

step "a host that changes its MAC without a word is found again"
# With this entry h2 never sends an ARP request, from which the gateway would learn.
ip -n h2 neighbour replace 203.0.113.1 dev eth0 nud permanent \
	lladdr "$(ctl gw --json interfaces | jq -r '.interfaces[1].link_address')"
start stream ip netns exec h1 ping -i 0.05 $HOST2
neighbor_is gw $HOST2 ".link_address == \"$(mac_of h2)\""
ip -n h2 link set eth0 address 02:00:00:00:00:0b
neighbor_is gw $HOST2 '.link_address == "02:00:00:00:00:0b"'
answers h1 $HOST2

step "a host that goes away is reported, and is reached again when it returns"
ip -n h2 address flush dev eth0
logged stream 'Destination Host Unreachable'
ip -n h2 address add $HOST2/24 dev eth0
ip -n h2 route add default via 203.0.113.1
wait_for "an answer from h2" on h1 ping -c 1 -W 1 $HOST2

step "stopping returns the packets that are being held"
start held ip netns exec h1 ping -i 0.01 203.0.113.99
neighbor_is gw 203.0.113.99 '.state == "incomplete"'
stop_gateway gw
