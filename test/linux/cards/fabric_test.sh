#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# From Linux's IPoIB to an Ethernet host, through a gateway with default settings, four lcores and a
# PCI card. The fabric runs in the gateway's guest.
#
#   linux ==== InfiniBand ==== gw ---- virtio-net ---- eth
#   192.0.2.1         192.0.2.2  203.0.113.1      203.0.113.2
# shellcheck source=fabric.sh
. "$(dirname "$0")/fabric.sh"

# shellcheck disable=SC2119 # on the default fabric
fabric_up

step "ping and TCP, with both versions of IP"
all_forward
transfer linux eth $ETH4
transfer eth linux $LINUX6
flows_arrive eth linux $LINUX4

step "a packet is too big, even the first one to a new host"
forget_neighbors linux eth
guest linux ip address add 192.0.2.3/24 dev ib0
ping_draws 'mtu = 2044' eth -M 'do' -s 4000 192.0.2.3
ping_draws 'Packet too big: mtu=2044' eth -M 'do' -s 4000 $LINUX6
answers eth -M dont -s 8000 $LINUX4

step "a packet's time runs out"
ping_draws "From $OURS4 .*Time to live exceeded" linux -t 1 $ETH4
ping_draws "From 2001:db8:1::1 .*Time exceeded" eth -t 1 $LINUX6

step "Linux answers ARP for a container behind it"
guest linux sh -ec 'ip netns add container
	ip link add inner up type veth peer name eth0 netns container
	ip route add 192.0.2.50/32 dev inner
	ip -n container address add 192.0.2.50/24 dev eth0
	ip -n container link set eth0 up
	ip -n container route add default via 192.0.2.1
	echo 1 | tee /proc/sys/net/ipv4/ip_forward /proc/sys/net/ipv4/conf/ib0/proxy_arp'
answers eth 192.0.2.50

step "sources are forged on either side"
forged_source_is_dropped linux ib0 198.18.0.9/32 $ETH4
forged_source_is_dropped linux ib0 2001:db8:9::9/128 $ETH6
forged_source_is_dropped eth eth0 192.0.2.9/32 $LINUX4

step "a frame has a priority tag"
ip -n eth neighbour flush all
send_frame eth "ffffffffffff0200000002098100a000" \
	0806 0001080006040001 020000000209 cb007109 000000000000 cb007101
neighbor_is gw 203.0.113.9 '.link_address == "02:00:00:00:02:09"'

step "Linux claims the gateway's address"
guest linux sh -c "ip address add $OURS4/32 dev ib0"
guest linux sh -c "ping -nq -c 1 -W 1 -I $OURS4 192.0.2.99; ip address del $OURS4/32 dev ib0"
logged ipoib-fwd "ib0: GID .* claims the gateway's address $OURS4"
all_forward

step "a reload is refused, and no packet is lost"
start_flow eth $LINUX4
cp gw.ini good.ini
sed -i 's/^device = net_ipoib0/&,mode=conected/' gw.ini
expect_failure 'conected' ctl gw reload

step "nor is one when the interface is renamed"
sed 's/^.interface ib0/[interface fabric/' good.ini >gw.ini
ctl gw reload
cp good.ini gw.ini
ctl gw reload
flow_lost_nothing

step "--check finds a card that is not there"
sed "s/${CARD_ADDRESS[eth]}/0000:3b:00.0/" good.ini >absent.ini
expect_failure '^FAULT.*0000:3b:00.0' fabric exec n2 ipoib-fwd --config "$LAB/absent.ini" --check --strict

step "a reload with a P_Key in the wrong base says that it took the interface down"
sed -i 's/^device = net_ipoib0/&,pkey=8001/' gw.ini
expect_match reload "$(ctl gw reload)" 'took interface ib0 down'

step "with an ARP source, InfiniBand has four queues too, and the container is still reached"
sed 's/^device = net_ipoib0/&\narp_source = 192.0.2.254/' good.ini >gw.ini
ctl gw reload
all_forward
ctl_holds gw interfaces '.name == "ib0" and (.lcores | length) == 4'
answers eth 192.0.2.50
flows_arrive eth linux $LINUX4
counted gw ib0 '.drops.neighbor_table_full == 0'

step "a reload routes ranges that were once set aside"
ip -n eth address add 240.1.0.1/32 dev lo
ip -n eth address add fec0::1/128 dev lo
printf '[routes]\nroute = 240.1.0.0/16 via %s\nroute = fec0::/64 via %s\n' $ETH4 $ETH6 >>gw.ini
ctl gw reload
answers linux 240.1.0.1
answers linux fec0::1

step "the next hop falls silent, and that is logged"
ip netns exec eth sysctl -qw net.ipv4.conf.eth0.arp_ignore=8
logged ipoib-fwd "eth0: next hop $ETH4 does not answer"
ip netns exec eth sysctl -qw net.ipv4.conf.eth0.arp_ignore=0
answers_soon linux 240.1.0.1

step "the subnet manager stops, and that is logged; known hosts are still reached"
fabric sm stop
logged ipoib-fwd 'the subnet administrator .* does not answer'
all_forward
fabric sm start

step "the card's cable is pulled, and then the card"
set_cable eth out
logged ipoib-fwd "next hop $ETH4 does not answer, because the link is down"
ping_draws 'Destination Host Unreachable' linux $ETH4
set_cable eth in
unplug_card eth
plug_card eth
all_forward

fabric_down
