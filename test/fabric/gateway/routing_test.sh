#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# A router between two Ethernet hosts, on one lcore: what it forwards and what it answers.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

ethernet_gateway 1
cat >>gw.ini <<-EOF
	mtu = 1400
	address = 198.18.0.1/15
	[routes]
	route = 192.0.2.0/25 via $HOST2
	[neighbors]
	probe_interval = 300ms
EOF
ip -n h2 address add 192.0.2.7/32 dev lo
ip -n h2 address add 198.19.200.9/15 dev eth0
start_gateway gw

step "the first ping is answered, with one hop taken off"
expect_match "ping" "$(answers h1 $HOST2)" 'ttl=63'

step "the gateway answers on its near and far addresses"
expect_match "ping" "$(answers h1 198.51.100.1)" 'from 198.51.100.1: .*ttl=64'
expect_match "ping" "$(answers h1 -t 1 203.0.113.1)" 'from 203.0.113.1: '
answers h2 198.18.0.1

step "a static route, a subnet too wide for an array, and IP options"
answers h1 192.0.2.7
answers h1 198.19.200.9
answers h1 198.19.200.9
expect_match "the recorded route" "$(answers h1 -R $HOST2)" '^\s+203.0.113.1$'

step "what cannot be forwarded is answered and counted"
refused 'From 198.51.100.1 .*Time to live exceeded' h1 -t 1 $HOST2
refused 'Destination Net Unreachable' h1 192.0.2.200
refused 'Destination Host Unreachable' h1 203.0.113.99
expect_failure 'Connection refused' on h1 socat -u /dev/null TCP:203.0.113.1:22
counted gw eth0 '.drops.ttl_exceeded == 1 and .drops.no_route == 1'
counted gw eth1 '.drops.neighbor_unreachable == 1'

step "the smaller MTU"
answers h1 -M 'do' -s 1372 $HOST2
answers h1 -M dont -s 1373 $HOST2
counted gw eth1 '.counters.fragmented == 1 and .counters.fragments_sent == 2'
refused 'Frag needed and DF set \(mtu = 1400\)' h1 -M 'do' -s 1373 $HOST2
counted gw eth1 '.drops.too_big == 1'
ip -n h1 route flush cache
transfer h1 h2 $HOST2 5000000

step "ipoibctl's tables"
expect_match interfaces "$(ctl gw interfaces)" '^eth1 +ethernet +198.18.0.1/15 +[0-9a-f:]{17} .* 1400 +- +- +main +up$'
lists_neighbor gw "^$HOST2 +eth1 +$(mac_of h2) +- +- +- +1400 +reachable +[0-9]+s$"
expect_match neighbors "$(ctl gw neighbors)" '^203.0.113.99 +eth1 .* failed '
expect_equal routes "$(ctl gw routes)" "\
DESTINATION      VIA          INTERFACE  TABLE  TYPE
198.51.100.0/24  -            eth0       main   connected
203.0.113.0/24   -            eth1       main   connected
198.18.0.0/15    -            eth1       main   connected
192.0.2.0/25     203.0.113.2  eth1       main   static"
expect_match stats "$(ctl gw stats)" '^eth0 +drops.ttl_exceeded +1$'
expect_match stats "$(ctl gw stats)" '^eth0 +port.rx_good_packets +[1-9]'

stop_gateway gw
