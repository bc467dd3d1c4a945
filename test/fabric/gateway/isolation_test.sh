#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# What the fabric keeps apart stays apart, under default settings. Linux hosts behind testpmd judge:
# a and b are limited members of the gateway's partition, and c is a full one in connected mode.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

# shellcheck disable=SC2034 # for testpmd.sh
LCORE_NICENESS=19

# members MEMBERSHIP: that of b's port.
members() {
	echo 'Default=0x7fff, ipoib : ALL=limited, SELF=full,' \
		"0x0002c90300500001=full, 0x0002c90300500003=$1, 0x0002c90300500004=full;" \
		'Other=0x2, ipoib : 0x0002c90300500001=full;' >partitions.conf
}

# add_member NAME NODE NUMBER MODE FIRST_PEER: a host that routes even its own subnet through the
# gateway.
add_member() {
	start_tap_host "$1" "$2" "192.0.2.$3/32" "mode=$4"
	ip -n "$1" route add default via 192.0.2.1 dev eth0 onlink
	wait_for "an answer from $5 to $1" on "$1" ping -c 1 -W 1 "$5"
	ip -n "$1" address add "2001:db8::$3/128" dev eth0 nodad
	ip -n "$1" route add default via 2001:db8::1 dev eth0 onlink
	wait_for "the gateway's answer to $1" on "$1" ping -c 1 -W 1 2001:db8::1
}

# spoof HOST SOURCE DESTINATION INTERFACE DROP: a ping from that source must be counted so.
spoof() {
	local before
	before=$(counter gw "$4" ".drops.$5")
	ip -n "$1" address add "$2" dev lo
	start spoofer on "$1" ping -n -c 1 -W 0.1 -I "$2" "$3"
	counted gw "$4" ".drops.$5 == $before + 1"
	wait "${LAB_PIDS[spoofer]}" && fail "$1 was answered as $2"
	ip -n "$1" address flush dev lo scope global
}

members limited
softib up --partitions partitions.conf
add_host e 198.51.100.2/24 198.51.100.1
cat >gw.ini <<-EOF
	[eal]
	options = --no-huge -m 768 --lcores $(lab_lcores 2)
	[interface ib0]
	device = net_ipoib0,mode=connected
	address = 192.0.2.1/24
	address = 2001:db8::1/64
	[interface other]
	device = net_ipoib1,pkey=2
	address = 203.0.113.1/24
	address = 2001:db8:2::1/64
	[interface eth0]
	device = net_af_packet0,iface=e
	address = 198.51.100.1/24
EOF
start_gateway gw softib exec n1
addresses_ready gw
add_member a n2 2 datagram 192.0.2.1
add_member b n3 3 datagram 192.0.2.1

step "a full member is known as one before the gateway has a connection to it"
add_member c n4 4 connected 192.0.2.3

step "limited members do not reach each other, and the first ping of all others is answered"
for prefix in 192.0.2. 2001:db8::; do
	refused "From ${prefix}1 .*(filtered|prohibited)" a "${prefix}3"
	refused "From ${prefix}1 .*(filtered|prohibited)" b "${prefix}2"
	answers a "${prefix}4"
	answers c "${prefix}3"
done
answers a 198.51.100.2
transfer a c 192.0.2.4 1000000
counted gw ib0 '.drops.relay_refused == 4 and .drops.membership_unknown == 0'

step "nor with a full member's address"
spoof a 192.0.2.4 192.0.2.3 ib0 relay_refused

step "no host sends as one of another partition, or as the gateway"
spoof a 203.0.113.7 198.51.100.2 ib0 source_check_failed
spoof a 2001:db8:2::7 2001:db8::4 ib0 source_check_failed
spoof e 192.0.2.7 192.0.2.2 eth0 source_check_failed
spoof e 203.0.113.1 192.0.2.2 eth0 martian_source

step "the file may join them, and so may the partition"
cp gw.ini default.ini
sed -i 's|^device = net_ipoib0.*|&\nrelay = routed|' gw.ini
ctl gw reload
answers a 192.0.2.3
cp default.ini gw.ini
ctl gw reload
refused 'filtered' a 192.0.2.3
members full
softib partitions partitions.conf
wait_for "an answer from b" on a ping -c 1 -W 1 192.0.2.3

for name in a b c; do
	stop_testpmd $name
done
stop_gateway gw
softib down
