#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# A port that requires a GRH, as a virtual function does, and one that does not.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

printf '[fabric]\npath_sl = 5\n[node n1]\ngrh = required\n[node n2]\n' >fabric.ini
echo 'Default=0x7fff,ipoib,sl=2 : ALL=full;' >partitions.conf
softib up fabric.ini --partitions partitions.conf
softib capture fabric.pcap
start_testpmd echo n2 --vdev net_ipoib -- --forward-mode=icmpecho
start_tap_host host n1 192.0.2.1/24
ip netns exec host ping -c 40 -i 0.01 -w "$WAIT_SECONDS" 192.0.2.2
stop_testpmd host
stop_testpmd echo
softib capture off

# headers FILTER: the distinct pairs of "next header" and SL that such packets had.
headers() {
	tshark -r fabric.pcap -Y "$1" -T fields -E separator=' ' \
		-e infiniband.lrh.lnh -e infiniband.lrh.sl 2>/dev/null | sort -u
}
expect_equal "requests, with a GRH" "$(headers 'icmp.type == 8')" "0x03 5"
expect_equal "replies, without one" "$(headers 'icmp.type == 0')" "0x02 5"
expect_equal "broadcasts, on the group's SL" "$(headers 'arp.opcode == 1')" "0x03 2"
softib down
