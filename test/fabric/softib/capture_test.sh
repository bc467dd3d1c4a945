#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# tshark dissects a capture of SMPs, SA traffic and data from several processes.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

softib up
listen early n2 count=0
softib capture all.pcap
softib link n3 down
softib link n3 up
mlid=$(softib exec n1 softib_peer join)
softib exec n1 saquery >/dev/null
softib exec n1 perfquery >/dev/null
send n1 mlid="$mlid" size=101
start first softib exec n1 softib_peer send lid="$(lid_of n2)" qpn="$QPN" count=500 size=4096
start second softib exec n3 softib_peer send lid="$(lid_of n2)" qpn="$QPN" count=500 size=67
finish first
finish second
softib capture off
send n1 lid="$(lid_of n2)" qpn="$QPN"

expect_equal "malformed packets" \
	"$(count_frames all.pcap '_ws.malformed || _ws.expert.severity >= warning || !infiniband')" 0
expect_equal "unicast" \
	"$(count_frames all.pcap \
		"infiniband.bth.destqp == $QPN && infiniband.deth.q_key == 0xb1b")" 1000
expect_equal "multicast" \
	"$(count_frames all.pcap \
		"infiniband.lrh.dlid == $mlid && infiniband.grh.dgid == ff12:401b:ffff::ffff:ffff")" 1
summary=$(tshark -r all.pcap -Y infiniband.mad 2>tshark.log)
for message in 'SubnSet\(PortInfo\)' 'SubnTrap\(Notice\)' 'SubnAdmSet\(MCMemberRecord\)' \
	'PortCounters'; do
	expect_match "the capture" "$summary" "$message"
done
expect_equal "segments of the table of nodes" \
	"$(count_frames all.pcap 'infiniband.mad.method == 0x92')" 4
expect_failure "expected a regular file" softib capture /dev/null
softib capture kept.pcap
expect_failure "cannot write" softib capture absent/mistyped.pcap
expect_equal "capturing after a mistyped path" "$(status .capturing)" true
