#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Scans, and 10,000 IPoIB neighbours that resolve at once, beside a flow that must lose nothing.
# The neighbours are one Ethernet host, for which gw2 answers by proxy.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

softib up
two_gateways_prepare
add_host scanner 198.19.0.2/24 198.19.0.1
ip -n scanner address add 2001:db8:1::2/64 dev eth0 nodad
ip -n scanner route add default via 2001:db8:1::1
add_host crowd 198.18.255.3/16
ip -n crowd route add local 198.18.0.0/19 dev lo
ip -n crowd route add local 198.18.32.0/21 dev lo
sed -i 's|^address = 192.0.2.1/24|&\naddress = 198.18.255.1/16\naddress = 2001:db8::1/64|' gw1.ini
sed -i 's|^address = 192.0.2.2/24|&\naddress = 198.18.255.2/16\nproxy_arp = yes|' gw2.ini
cat >>gw1.ini <<-EOF
	[interface scanned]
	device = net_af_packet1,iface=scanner,framecnt=8192
	address = 198.19.0.1/24
	address = 2001:db8:1::1/64
EOF
cat >>gw2.ini <<-EOF
	[interface crowd]
	device = net_af_packet1,iface=crowd,framecnt=8192
	address = 198.18.255.2/16
	proxy_arp = yes
EOF
printf '[neighbors]\nsolicit_rate = 20000\n' | tee -a gw1.ini >>gw2.ini
start_edge 1
start_edge 2
addresses_ready gw1
start_flow h1 $HOST2

# scan BRACE_PATTERN: one datagram to each address.
scan() {
	on scanner bash -c "for address in $1; do echo >/dev/udp/\$address/9; done 2>/dev/null || true"
}

has_crowd() {
	scan '198.18.{0..39}.{0..255}'
	ctl gw1 --json neighbors | jq -e '[.neighbors[] | select(.transport == "ud")] | length | ., . >= 10000'
}

groups_at_the_sa() {
	softib exec n3 saquery -g | grep MGID | sort
}

step "10,000 neighbours resolve"
wait_for "10,000 neighbours" has_crowd
before=$(heap_kib)

step "a scan of the whole /16"
scan '198.18.{0..254}.{0..255}'
counted gw1 ib0 '.drops.neighbor_unreachable > 0 and .drops.hold_queue_full > 0'

step "a scan of 10,000 IPv6 addresses creates no group"
groups=$(groups_at_the_sa)
expect_match groups "$groups" 'ff12:601b:ffff::1:ff00:1$'
scan '2001:db8::{10..19}:{1000..1999}'
counted gw1 ib0 '.counters.nd_solicitations_sent >= 10000'
expect_equal "groups" "$(groups_at_the_sa)" "$groups"

step "the flow lost nothing, and memory stayed as it was"
flow_lost_nothing
grown=$(($(heap_kib) - before))
echo "measured: $grown KiB more after the scans"
((grown < 16384)) || fail "the gateway grew by $grown KiB"

two_gateways_down
softib down
