#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Ethernet at MTU 9000 meets a broadcast group of 4096 bytes.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

echo 'Default=0x7fff,ipoib,mtu=5 : ALL=full;' >partitions.conf
softib up --partitions partitions.conf
two_gateways_prepare
for host in h1 h2; do
	ip link set $host mtu 9000
	ip -n $host link set eth0 mtu 9000
done
sed -i -E 's/^device = net_af_packet(.*)/device = net_pcap\1\nmtu = 9000/' gw1.ini gw2.ini
start_edge 1
start_edge 2

step "4092 bytes cross the fabric, and one more draws an error with that MTU"
answers h1 -M 'do' -s 4064 $HOST2
refused 'mtu = 4092' h1 -M 'do' -s 4065 $HOST2

step "TCP finds that MTU by itself"
# Otherwise h1 would offer a segment size that fits.
ip -n h1 route flush cache
transfer h2 h1 $HOST1 5000000
counted gw2 ib0 '.drops.too_big > 0'

two_gateways_down
softib down
