#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# What a gateway with several receive queues asks and tells on the fabric, and who else answers.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

OWN=192.0.2.1 CONTAINER=192.0.2.77 FLOATING=192.0.2.100 NARROW=192.0.2.3 LATER=192.0.2.4

printf '[node n1]\n[node second]\nhost = n1\n[node n2]\n[node n3]\n' >fabric.ini
softib up fabric.ini
two_gateways_prepare
ip link set h1 mtu 9000
ip -n h1 link set eth0 mtu 9000
sed -i -E 's/^device = net_af_packet(.*)/device = net_pcap\1\nmtu = 9000/
	s/^device = net_ipoib.*/&,mode=connected\nqueues = 2\nhost_interface = twin/' gw1.ini
# Next hops would be asked every second.
sed -i '/^route = /d' gw1.ini gw2.ini
cat >gw3.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 1)
	[interface ib0]
	device = net_ipoib0,mode=connected
	mtu = 5000
	address = $NARROW/24
	[routes]
	route = default via $OWN
EOF
start_edge 1

gid_of() {
	ctl "$1" --json interfaces | jq -r '.interfaces[0].gid'
}

step "a container behind Linux's proxy ARP is reached"
start_tap_host linux n2 192.0.2.2/24
ip -n linux route add default via $OWN
ip netns add container
ip -n linux link add name inner up type veth peer name eth0 netns container
ip -n linux address add 192.0.2.2/32 dev inner
ip -n linux route add $CONTAINER dev inner
on linux bash -c 'cd /proc/sys/net/ipv4; echo 1 | tee ip_forward conf/eth0/proxy_arp; echo 0 >neigh/eth0/proxy_delay'
ip -n container address add $CONTAINER/24 dev eth0
ip -n container link set eth0 up
ip -n container route add default via 192.0.2.2
wait_for "Linux to be on the fabric" on h1 ping -c 1 -W 1 192.0.2.2
answers h1 $CONTAINER
stop_testpmd linux

step "the first packet to a new host draws an error with its connection's MTU"
start_edge 3
refused 'mtu = 5000' h1 -M 'do' -s 8000 $NARROW

step "without DF it is fragmented, also if the path is slow to come"
stop_gateway gw3
sed -i "s/$NARROW/$LATER/" gw3.ini
start_edge 3
softib fault n1 sa-delay 700
start long ip netns exec h1 ping -c 1 -M dont -s 8000 $LATER
counted gw1 ib0 '.counters.fragments_sent == 2'
softib fault n1 clear

step "a host that takes the gateway's address is named, and the others are won back"
start_edge 2
ctl gw2 resolve $OWN
cp gw3.ini gw3.before
sed -i "s|^address = .*|&\naddress = $OWN/24|; /^route = /d" gw3.ini
ctl gw3 reload
logged gw1 "ib0: GID $(gid_of gw3) claims the gateway's address $OWN"
logged gw2 "ib0: $OWN has moved from GID $(gid_of gw1) to GID $(gid_of gw3)"
mv gw3.before gw3.ini
ctl gw3 reload
# gw2 sends nothing there, so it never asks.
neighbor_is gw2 $OWN ".gid == \"$(gid_of gw1)\""

step "a floating address is announced again after the gateway has stood still"
ip address add $FLOATING/24 dev twin
wait_for "an answer for $FLOATING" ctl gw2 resolve $FLOATING
neighbor_is gw2 $FLOATING '.age_ms > 3500'
kill -STOP "${LAB_PIDS[gw1]}"
neighbor_is gw2 $FLOATING '.age_ms > 4500'
kill -CONT "${LAB_PIDS[gw1]}"
neighbor_is gw2 $FLOATING '.age_ms < 3500'

step "with two adapters on one link, proxy ARP stands in for none of its hosts"
stop_gateway gw1
sed -i 's/^host_interface = .*/proxy_arp = yes/' gw1.ini
printf '[interface ib1]\ndevice = net_ipoib1,ibdev=mlx5_1\naddress = %s/24\nproxy_arp = yes\n' $OWN >>gw1.ini
start_edge 1
logged gw1 'interfaces ib. and ib. are on one link'
expect_match resolve "$(ctl gw2 resolve $LATER)" " $(gid_of gw3) "
answers h1 $LATER
for name in ib0 ib1; do
	counted gw1 $name '.counters.proxy_arp_replies_sent == 0 and .drops.arp_address_conflict == 0'
done

stop_gateway gw3
two_gateways_down
softib down
