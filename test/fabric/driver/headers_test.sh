#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Each header field on the wire is the one that the SM, the group or the path has given.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

# On the first adapter, neither the default partition nor ours has index 0.
cat >partitions.conf <<-EOF
	first=0x22, indx0 : 0x0002c90300500001=full;
	Default=0x7fff, ipoib : ALL=full;
	ours=0x11, ipoib, mtu=5, sl=2, Q_Key=0x1234, TClass=8, FlowLabel=0x54321 : ALL=full;
EOF

# start_fabric [FABRIC_KEY...]
start_fabric() {
	printf '%s\n' '[fabric]' 'lmc = 2' 'sm_sl = 6' 'path_sl = 5' "$@" \
		'[node n1]' '[node far]' 'host = n1' >fabric.ini
	softib up fabric.ini --partitions partitions.conf
	expect_equal "the first P_Key" "$(status '.nodes.n1.pkeys[0]')" 0x8022
}

# run_tests FILTER DEVARGS
run_tests() {
	TEST_FILTER=$1 TEST_DEVARGS=$2 softib exec n1 "$BUILD/test/fabric/driver/headers"
	expect_no_violations
}

# Prints the distinct headers of each kind of packet that the driver sends. A Q_Key is left out of
# MADs, and a packet with no GRH has no class, label and hop limit.
headers_by_kind() {
	softib capture wire.pcap
	run_tests 'traffic_*' datapath=mlx5 >&2
	run_tests 'traffic_*' datapath=verbs >&2
	softib capture off
	tshark -r wire.pcap -T fields -E occurrence=f \
		-Y "infiniband.lrh.vl != 15 && infiniband.lrh.slid != $(status .sm.lid)" \
		-einfiniband.{mad.mgmtclass,bth.opcode,bth.destqp,lrh.sl,bth.p_key,deth.q_key} \
		-einfiniband.grh.{tclass,flowlabel,hoplmt} 2>tshark.log |
		awk -F '\t' '{
			kind = $1 == "0x03" ? "SA" : $1 == "0x07" ? "CM" : $2 < 32 ? "RC" : "UD"
			if ($3 == "0xffffff")
				kind = "group"
			printf "%s sl=%d pkey=%x", kind, $4, $5
			if ($1 == "" && $6 != "")
				printf " qkey=%s", substr($6, length($6) - 7)
			if ($7 != "")
				printf " class=%d label=%x hops=%d", $7, $8, $9
			print ""
		}' | sort -u
}

# expect_headers GRH_OF_UNICAST
expect_headers() {
	headers_by_kind >found
	diff - found <<-EOF || fail "the headers differ"
		CM sl=5 pkey=8011$1
		RC sl=5 pkey=8011$1
		SA sl=6 pkey=ffff
		UD sl=5 pkey=8011 qkey=00001234$1
		group sl=2 pkey=8011 qkey=00001234 class=8 label=54321 hops=0
	EOF
}

step "paths that need no GRH"
start_fabric
expect_headers ""
run_tests 'a_connection_*' datapath=mlx5
softib down

step "paths with a hop limit"
start_fabric 'path_hop_limit = 1' 'path_traffic_class = 40' 'path_flow_label = 0xabcde'
expect_headers " class=40 label=abcde hops=1"
softib down
