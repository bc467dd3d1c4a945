#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Stock testpmd under telemetry: the lists, the switch of mode, and hosts whose CM class is taken.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

# Each testpmd keeps its telemetry socket in a folder of its own. A small pool lets it start sooner.
named() {
	mkdir -p "$LAB/run-$1"
	RUNTIME_DIRECTORY=$LAB/run-$1 "${@:2}" --total-num-mbufs 8192
}

# ask NAME COMMAND [FILTER]
ask() {
	printf %s "$2" |
		socat -b 65536 -t "$WAIT_SECONDS" - "UNIX-CONNECT:$LAB/run-$1/dpdk/rte/dpdk_telemetry.v2,type=5" |
		jq -rsc ".[1][] | ${3:-.}"
}

# is NAME COMMAND FILTER VALUE
is() {
	local reply
	reply=$(ask "$1" "$2")
	echo "$reply"
	[ "$(jq -c "$3" <<<"$reply")" = "$4" ]
}

ping_from_host() {
	ip netns exec host ping -q -c 5 -i 0.01 -w "$WAIT_SECONDS" "$@"
}

TAKEN="the kernel's ib_cm module or another process holds. Stop that process, or unload ib_cm"

printf '[node n1]\n[node n2]\nnuma_node = 0\n[node n3]\ncm = kernel\n' >fabric.ini
softib up fabric.ini
named echo start_testpmd echo n2 --vdev net_ipoib,mode=connected -- --forward-mode=icmpecho --rxq 2 --txq 2
named host start_tap_host host n1 192.0.2.1/24 mode=datagram
ping_from_host 192.0.2.2

step "The lists"
expect_equal "ports" "$(ask host /ipoib/list)" "[0]"
expect_equal "info" "$(ask echo /ipoib/info,0 '[.link, .mode, .datagram_mtu, (.queue_addresses | length)]')" \
	'["up","connected",2044,2]'
expect_equal "the SA" "$(ask echo /ipoib/info,0 .sa_answers)" 1
expect_equal "the NUMA nodes" "$(ask echo /ethdev/info,0 .numa_node) $(ask host /ethdev/info,0 .numa_node)" "0 -1"
expect_equal "a peer" "$(ask host /ipoib/peers,0 '.rows["0"] | [.address[:2], .state, .transport, .mtu]')" \
	'["80","ready","ud",2044]'
expect_equal "its path" "$(ask host /ipoib/paths,0 '.rows["0"].lid')" "$(ask echo /ipoib/info,0 .lid)"
expect_equal "the first group" "$(ask host /ipoib/groups,0 '.rows["0"].mgid')" ff12:401b:ffff::ffff:ffff
for i in {1..60}; do
	ip -n host address add "2001:db8::$i/64" dev eth0
done
wait_for "two pages of groups" is host /ipoib/groups,0 '.total > 60' true
expect_equal "the first page" "$(ask host /ipoib/groups,0 '[.pages, (.rows | length)]')" "[2,50]"
expect_equal "the second" "$(ask host /ipoib/groups,0,1 '.rows | keys[0]')" 50
expect_equal "past the last" "$(ask host /ipoib/groups,0,9 '.rows | length')" 0
expect_match "a bad page" "$(ask host /ipoib/groups,0,x)" 'must be a number'
expect_match "a tap" "$(ask host /ipoib/info,1)" 'ID of a net_ipoib port'
expect_match "a bad mode" "$(ask host /ipoib/mode,0,fast)" 'datagram or connected'

step "A switch, of which the other side hears"
expect_equal "the switch" "$(ask host /ipoib/mode,0,connected .mode)" connected
both_ways() {
	ping_from_host 192.0.2.2 && is host /ipoib/connections,0 '[.rows[] | .direction, .state] | sort' '["in","out","up","up"]'
}
wait_for "a connection each way" both_ways
# icmpecho answers every ARP request, and so has claimed the announced address. Claim it back.
ip -n host neighbour flush all
ping_from_host 192.0.2.2
expect_equal "the switch back" "$(ask host /ipoib/mode,0,datagram .mode)" datagram
wait_for "the echo host to hear of it" is echo /ipoib/peers,0 '[.rows[].transport] | unique' '["ud"]'
ping_from_host 192.0.2.2

step "The CM class is the kernel's, or another process's"
for node in n3 n2; do
	named "$node" start_testpmd "$node" "$node" --vdev net_ipoib,mode=connected -- --forward-mode=rxonly
	expect_equal "warnings" "$(grep -c "starting in datagram mode: .*$TAKEN" "$node.log")" 1
	expect_match "a live switch" "$(ask "$node" /ipoib/mode,0,connected)" "$TAKEN"
	expect_equal "the flag" "$(ask "$node" /ipoib/info,0 '[.mode, .address[:2]]')" '["datagram","00"]'
done
stop_testpmd echo
expect_equal "once it is free" "$(ask n2 /ipoib/mode,0,connected .mode)" connected
for name in n2 n3 host; do
	stop_testpmd "$name"
done
softib down
