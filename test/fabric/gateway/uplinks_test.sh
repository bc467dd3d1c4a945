#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Equal-cost routes over two uplinks, for both IP versions, and an idle gateway's use of the CPU.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

FAR=(203.0.113.9 2001:db8:9::9)

# add_router NAME ADDRESS GATEWAY NUMBER: it stands for all that lies behind it.
add_router() {
	add_host "$1" "$2/30" "$3"
	ip -n "$1" address add fe80::2/64 dev eth0 nodad
	ip -n "$1" address add "2001:db8:$4::2/64" dev eth0 nodad
	ip -n "$1" route add default via "2001:db8:$4::1"
	ip -n "$1" address add "${FAR[0]}" dev lo
	ip -n "$1" address add "${FAR[1]}" dev lo
}

# arrived ROUTER: how many datagrams, of both versions, have found no socket there.
arrived() {
	# shellcheck disable=SC2016 # for awk
	on "$1" awk '/^Udp: [0-9]/ { n += $3 } /^Udp6NoPorts/ { n += $2 } END { print n }' /proc/net/snmp{,6}
}

total_is() {
	[ $(($(arrived r1) + $(arrived r2))) -eq "$1" ]
}

# send_flows ADDRESS: one datagram of each of 60 flows. Prints how many went through r1.
send_flows() {
	local first total
	first=$(arrived r1)
	total=$((first + $(arrived r2) + 60))
	# shellcheck disable=SC2016 # for the host's shell
	on node bash -c 'for port in {7000..7059}; do echo >"/dev/udp/$0/$port"; done' "$1"
	wait_for "60 datagrams to $1" total_is $total
	echo $(($(arrived r1) - first))
}

live_hops_are() {
	ctl gw --json routes | jq -e "[.routes[].next_hops[] | select(.alive)] | length == $1"
}

softib up
add_router r1 198.51.100.2 198.51.100.1 1
add_router r2 198.51.100.6 198.51.100.5 2
from_example gw gateway-uplinks.ini 3 's/0000:3b:00.0/net_af_packet0,iface=r1/
	s/0000:3b:00.1/net_af_packet1,iface=r2/; s/^probe_interval.*/&\nprobes = 6/'
printf '[routes]\nroute = 198.18.0.0/24 via 192.0.2.2\nroute = 2001:db8:5::/64 via 2001:db8::2\n' >>gw.ini
start_gateway gw softib exec n1
add_host node 198.18.0.2/24 198.18.0.1
ip -n node address add 2001:db8:5::2/64 dev eth0 nodad
ip -n node route add default via 2001:db8:5::1
cat >edge.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 1)
	[interface ib0]
	device = net_ipoib0
	address = 192.0.2.2/24
	address = 2001:db8::2/64
	[interface eth0]
	device = net_af_packet0,iface=node
	address = 198.18.0.1/24
	address = 2001:db8:5::1/64
	[routes]
	route = default via 192.0.2.1
	route = default via 2001:db8::1
EOF
start_gateway edge softib exec n2
addresses_ready gw
addresses_ready edge
wait_for "all next hops" live_hops_are 6

step "the queues are on the lcores that the file names, and the others' on the least busy"
expect_equal lcores "$(ctl gw --json interfaces | jq -c '[.interfaces[] | [.lcores, .rx_interrupts]]')" \
	'[[[1,2],true],[[0],false],[[0],false]]'

step "flows spread over both routers"
for address in "${FAR[@]}"; do
	answers node "$address"
	share=$(send_flows "$address")
	((share >= 10 && share <= 50)) || fail "$share of 60 flows to $address took r1"
done

step "a router that falls silent is avoided, and used again when it is back"
ip -n r1 link set eth0 down
wait_for "r1 to be given up" live_hops_are 4
expect_match routes "$(ctl gw routes)" '^0.0.0.0/0 +198.51.100.2 +up1 +main +static \(dead\)$'
for address in "${FAR[@]}"; do
	expect_equal "flows through r1" "$(send_flows "$address")" 0
done
ip -n r1 link set eth0 up
ip -n r1 address add fe80::2/64 dev eth0 nodad
wait_for "r1 to be back" live_hops_are 6
(($(send_flows "${FAR[0]}") > 0)) || fail "no flow came back to r1"

step "idle, its three lcores and all other threads take under 2% of a core"
cpu_ns() {
	awk '{ ns += $1 } END { printf "%.0f\n", ns }' /proc/"${LAB_PIDS[gw]}"/task/*/schedstat
}
is_thrifty() {
	local before used
	before=$(cpu_ns)
	# This is the span of the measurement, and no wait.
	sleep 2
	used=$((($(cpu_ns) - before) / 200000))
	echo "measured: $used ten-thousandths of a core" | tee idle
	((used < 200))
}
# Next hops are asked all the time, which is traffic.
sed -i '/^route = /d' gw.ini edge.ini
ctl gw reload
ctl edge reload
wait_for "a quiet spell" is_thrifty
cat idle

stop_gateway edge
stop_gateway gw
softib down
