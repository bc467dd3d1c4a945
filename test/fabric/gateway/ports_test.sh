#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Other kinds of port, several lcores, and a second gateway beside the first.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

step "three lcores share two ports that have one queue each"
ethernet_gateway 3
# One has its arguments from the EAL options.
sed -i -E 's/^options = .*/& --vdev net_af_packet1,iface=h2/; s/^(device = net_af_packet1),.*/\1/' gw.ini
start_gateway gw
logged gw 'forwarding on 3 lcores'
answers h1 $HOST2
answers h2 198.51.100.1
transfer h1 h2 $HOST2 10000000

step "beside it: a tap with two queues, and jumbo frames on pcap"
add_host h3 198.18.1.2/24 198.18.1.1
ip link set h3 mtu 9000
ip -n h3 link set eth0 mtu 9000
cat >other.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 2)
	[interface jumbo]
	device = net_pcap0,iface=h3
	address = 198.18.1.1/24
	mtu = 9000
	[interface tap]
	device = net_tap0,iface=tap0
	address = 198.18.2.1/24
EOF
start_gateway other
ip address add 198.18.2.2/24 dev tap0
ip route add 198.18.1.0/24 via 198.18.2.1
answers h3 -M 'do' -s 8972 198.18.1.1
answers h3 198.18.2.2
refused 'mtu = 1500' h3 -M 'do' -s 8972 198.18.2.2

step "a link that returns is announced again"
requests=$(ctl other --json stats | jq '.stats[1].counters.arp_requests_sent')
ip link set tap0 down
wait_for_link other tap down
refused 'Destination Host Unreachable' h3 198.18.2.3
counted other tap '.drops.link_down == 1'
ip link set tap0 up
counted other tap ".counters.arp_requests_sent >= $requests + 3"

step "a port's interrupts are turned off"
ctl_holds other interfaces '.name == "tap" and .rx_interrupts'
echo 'rx_interrupts = no' >>other.ini
ctl other reload
ctl_holds other interfaces '.name == "tap" and (.rx_interrupts | not)'
stop_gateway other
answers h1 $HOST2

step "a kernel interface is deleted and made again"
ip link delete h2
ip netns delete h2
logged gw 'eth1: net_af_packet1 has failed or was removed'
answers h1 198.51.100.1
add_host h2 "$HOST2/24" 203.0.113.1
wait_for_link gw eth1 up
answers h1 $HOST2
stop_gateway gw

step "a bond takes back its only member whose link must be polled"
add_host h4 198.18.4.2/24
cat >bond.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 1)
	[interface bond]
	device = net_bonding0
	member = net_tap0,iface=tap0
	member = net_af_packet0,iface=h4
	address = 198.18.4.1/24
EOF
start_gateway bond
ip link delete h4
logged bond 'net_af_packet0 has failed or was removed'
logged bond 'DPDK made no port'
# It gets its name only once the capture runs, because LACP soon slows down.
add_host h5 198.18.4.2/24
start lacp on h5 tshark -i eth0 -f 'ether proto 0x8809' -c 1
logged lacp 'Capture started'
ip link set h5 down
ip link set h5 name h4 up
logged lacp LACP
finish lacp
stop_gateway bond

step "the example config, on null ports; the command line's lcores win; SIGINT stops it"
sed -E 's/net_ipoib0,[^ ]*/net_null0/; s/0000:3b:00.0/net_null1,no-rx=1/' \
	"$TOP/config/gateway.ini" >null.ini
start null ipoib-fwd --no-huge --lcores "$(lab_lcores 1)" -- --config null.ini --socket null.sock
logged null 'ready: forwarding on 1 lcore,'
counted null ib0 '.counters.rx_packets > 1000'
kill -INT "${LAB_PIDS[null]}"
finish null
logged null 'every mbuf returned'
