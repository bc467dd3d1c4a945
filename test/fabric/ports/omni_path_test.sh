#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# IP between two Linux namespaces, through stock testpmd on two Omni-Path nodes.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# add_opa_host NODE NUMBER MODE: the namespace gets the node's name.
add_opa_host() {
	local mac=02:00:00:00:00:0$2
	start_testpmd "$1" "$1" --vdev "net_ipoib,mac=$mac,mode=$3" \
		--vdev "net_tap0,iface=$1,mac=$mac" -- --forward-mode=io --total-num-mbufs 32768
	logged "$1" 'link up: .* MTU 4092, .*portable verbs'
	ip netns add "$1"
	ip link set dev "$1" netns "$1" name eth0
	ip -n "$1" address add "192.0.2.$2/24" dev eth0
	ip -n "$1" address add "2001:db8::$2/64" dev eth0 nodad
	ip -n "$1" link set eth0 up
}

pings() {
	ip netns exec a ping -c 20 -i 0.01 -w "$WAIT_SECONDS" -s 4000 "$1"
}

# Prints the kinds of packet that carry pings.
transports() {
	softib capture pings.pcap
	pings 192.0.2.2 >/dev/null
	softib capture off
	tshark -r pings.pcap -Y 'frame.len > 1000' -T fields -e infiniband.bth.opcode 2>tshark.log |
		sort -u | xargs
}

uses() {
	[ "$(transports)" = "$1" ]
}

while read -r sa_mtu mode opcode; do
	step "$mode mode, with an MTU of $sa_mtu in the SA's records"
	printf '[fabric]\nsa_mtu = %s\n' "$sa_mtu" >fabric.ini
	printf '[node %s]\nadapter = hfi1\n' a b far >>fabric.ini
	echo 'extended_lid = on' >>fabric.ini
	softib up fabric.ini
	add_opa_host a 1 "$mode"
	add_opa_host b 2 "$mode"
	logged a "the broadcast group's MTU is $sa_mtu"
	pings 192.0.2.2
	pings 2001:db8::2
	wait_for "packets with opcode $opcode" uses "$opcode"
	for host in a b; do
		stop_testpmd "$host"
		ip netns delete "$host"
	done
	expect_no_violations
	[ "$mode" = connected ] || softib down
done <<-EOF
	8192 datagram 100
	10240 connected 4
EOF

step "direct verbs are refused"
says a 'direct verbs' --vdev net_ipoib,datapath=mlx5

step "a port with an extended LID is refused"
start_testpmd far far --vdev net_ipoib -- --total-num-mbufs 4096 --disable-link-check
logged far 'link down: .*extended LID'
stop_testpmd far

step "and so is a path to it"
address=00:00:01:00:fe:80$(printf ':00%.0s' {1..6})$(status '.nodes.far.guid[2:] | gsub("(?<b>..)"; ":\(.b)")')
start_testpmd sender a --vdev "net_ipoib,peer=$address" -- --forward-mode=txonly --total-num-mbufs 4096
logged sender "cannot reach $(status .nodes.far.gid), .*extended LID"
stop_testpmd sender
