#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# A gateway among peers that move, flood it, vanish, or cannot reach each other. gw2 takes
# connections, and gw3 does not.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

ROAMER=192.0.2.9 PLAIN=192.0.2.3 NEWCOMER=192.0.2.10

softib up
two_gateways_prepare
add_host loud 198.19.0.2/24 198.19.0.1
sed -i 's/^device = net_ipoib.*/&,mode=connected/' gw1.ini gw2.ini
sed -i 's|^address = 192.0.2.1/24|&\naddress = 198.18.0.1/16\naddress = 2001:db8::1/64\nrelay = routed|' gw1.ini
printf '[interface loud]\ndevice = net_af_packet1,iface=loud\naddress = 198.19.0.1/24\n[neighbors]\nlimit = 4096\n' >>gw1.ini
sed -i "s|^address = 192.0.2.2/24|&\naddress = $NEWCOMER/24|" gw2.ini
printf '[neighbors]\nprobe_interval = 300ms\n' >>gw2.ini
cat >gw3.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 1)
	[interface ib0]
	device = net_ipoib0
	address = $PLAIN/24
	[routes]
	route = default via 192.0.2.1
EOF
for number in 1 2 3; do
	start_edge $number
done
addresses_ready gw1

# port_of GATEWAY JQ_FILTER
port_of() {
	ctl "$1" --json interfaces | jq -r ".interfaces[0] | $2"
}

# move_roamer GATEWAY: gives that one the address, and waits until gw1 believes it.
move_roamer() {
	local name
	sed -i "\|^address = $ROAMER|d" gw2.ini gw3.ini
	sed -i "s|^address = 192.0.2.[23]/24|&\naddress = $ROAMER/24|" "$1.ini"
	for name in gw2 gw3; do
		ctl $name reload >/dev/null
	done
	ctl_holds gw1 neighbors ".address == \"$ROAMER\"" >/dev/null || answers h1 $ROAMER
	neighbor_is gw1 $ROAMER ".link_address == \"$(port_of "$1" .link_address)\""
}

step "an address moves to another port and back while the path query is open"
move_roamer gw2
softib fault n1 sa-delay 2000
move_roamer gw3
move_roamer gw2
# The path to gw3 has come once that answers.
wait_for "an answer from gw3" on h1 ping -c 1 -W 1 $PLAIN
softib fault n1 clear
neighbor_is gw1 $ROAMER "$(port_of gw2 '".gid == \"\(.gid)\" and .qpn == \(.qpn) and .lid == \(.lid)"')"
answers h1 $ROAMER

step "a flood of ARP and ND with forged senders takes no memory, and no peer's place"
start_flow h1 $PLAIN
start forger softib exec n4 "$BUILD/test/fabric/gateway/forger" "$(port_of gw1 .lid)" "$(port_of gw1 .qpn)"
# The driver's table of peers has a fixed size, and has been gone through once after so many.
for answers in {10000..70000..10000}; do
	counted gw1 ib0 ".counters.arp_replies_sent + .counters.nd_advertisements_sent > $answers"
done
before=$(heap_kib)
# These are new to the gateway.
answers loud 198.19.0.1
answers h1 $NEWCOMER
answers h1 $HOST2
counted gw1 ib0 '.counters.arp_replies_sent > 50000 and .counters.nd_advertisements_sent > 50000 and .drops.sender_limited > 0'
grown=$(($(heap_kib) - before))
stop forger
echo "measured: $grown KiB more after 30,000 further answers"
((grown < 2048)) || fail "the gateway grew by $grown KiB"

step "a connected peer is unplugged under load, and the datagram peer loses nothing"
neighbor_is gw1 192.0.2.2 '.transport == "rc"'
# shellcheck disable=SC2016 # for the host's shell
start load ip netns exec loud bash -c 'while :; do for _ in {1..200}; do echo >/dev/udp/$0/9; done; sleep 0.02; done' $HOST2
counted gw1 loud '.counters.rx_packets > 1000'
softib link n2 down
sent=$(counter gw1 loud .counters.rx_packets)
counted gw1 loud ".counters.rx_packets > $sent + 10000"
kill "${LAB_PIDS[load]}"
flow_lost_nothing
softib link n2 up
wait_for "an answer from h2" on h1 ping -c 1 -W 1 $HOST2

set_relay() {
	sed -i "s/^relay = .*/relay = $1/" gw1.ini
	ctl gw1 reload
}

step "the gateway reaches two limited members, and relays between them only if it is told to"
echo "Default=0x7fff, ipoib : ALL=limited, SELF=full, $(softib status --json | jq -r .nodes.n1.guid)=full;" >partitions.conf
softib partitions partitions.conf
for name in gw2 gw3; do
	wait_for "$name to be limited" ctl_holds $name interfaces '.pkey == 32767 and .state == "up"'
done
for address in $HOST2 $PLAIN; do
	wait_for "an answer from $address" on h1 ping -c 1 -W 1 "$address"
done
refused 'From 203.0.113.1 .*Host Unreachable' h2 $PLAIN
set_relay yes
wait_for "an answer from gw3" on h2 ping -c 1 -W 1 $PLAIN
set_relay no
refused 'From 192.0.2.1 .*filtered' h2 $PLAIN
counted gw1 ib0 '.drops.relay_refused > 0'
answers h1 $PLAIN

stop_gateway gw3
two_gateways_down
softib down
