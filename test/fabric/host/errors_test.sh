#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# ICMP errors, judged by Linux: for the gateway's own kernel, for the kernel's routes, from a link
# with no IPv4 address, and for the servers s1 and s2, which share an address.
# shellcheck source=../gateway/helpers.sh
. "$(dirname "$0")/../gateway/helpers.sh"

SHARED=192.0.2.80 SHARED6=2001:db8:8::80

head -c 100000 /dev/urandom >file
echo "[eal]"$'\n'"options = --no-huge -m 768 --lcores $(lab_lcores 2)" >gw.ini
number=0
for name in client s1 s2; do
	add_host $name "10.0.$number.2/24" "10.0.$number.1"
	echo 1 | tee /proc/sys/net/ipv{4/conf/$name/rp_filter,6/conf/$name/disable_ipv6} >/dev/null
	ip -n $name address add "2001:db8:$number::2/64" dev eth0 nodad
	ip -n $name route add default via "2001:db8:$number::1"
	cat >>gw.ini <<-EOF
		[interface $name]
		device = net_pcap$number,iface=$name
		address = 2001:db8:$number::1/64
		host_interface = fwd-$name
	EOF
	[ $name != client ] && echo "address = 10.0.$number.1/24" >>gw.ini || echo 'mtu = 1400' >>gw.ini
	number=$((number + 1))
done
for name in s1 s2; do
	ip -n $name address add $SHARED dev lo
	ip -n $name address add $SHARED6 dev lo
	start "$name" on $name socat -d -d -U TCP6-LISTEN:80,fork,reuseaddr OPEN:file
	logged $name 'listening on'
done
ip -n client route replace 0.0.0.0/0 via inet6 2001:db8::1 dev eth0
start_gateway gw
addresses_ready gw
ip route add 10.0.0.0/24 via inet6 2001:db8::2 dev fwd-client
ip route add $SHARED nexthop via 10.0.1.2 nexthop via 10.0.2.2
ip route add $SHARED6 nexthop via 2001:db8:1::2 nexthop via 2001:db8:2::2
ip route add 240.1.0.0/16 via 10.0.1.2
ip route add blackhole 198.18.0.0/24
ip route add prohibit 198.18.1.0/24
ip route add blackhole 2001:db8:18::/48
ip route add prohibit 2001:db8:19::/48
wait_for "the kernel's routes" ctl_holds gw host '.routes == 8 and .current'

step "a link with no IPv4 address borrows one for its errors"
refused 'From 10.0.1.1 .*Time to live exceeded' client -t 1 10.0.2.2

step "a blackhole is silent, and a prohibition says so"
for destination in 198.18.0.1 2001:db8:18::1; do
	expect_failure '0 received, 100% packet loss' on client ping -n -c 1 -W 0.1 $destination
done
refused 'Packet filtered' client 198.18.1.1
refused 'Administratively prohibited' client 2001:db8:19::1
counted gw client '.drops.route_blackhole == 2 and .drops.route_prohibited == 2'
counted gw client '.counters.icmp_errors_sent == 3'

step "a reserved range is routed where a route names it"
ip -n s1 address add 240.1.0.1 dev lo
answers client 240.1.0.1

step "too-big reaches the server that has the flow"
wait_for "both servers" ctl_holds gw routes '(.next_hops | map(select(.alive)) | length) == 2 and
	(.destination | test(":"))'
for address in $SHARED "[$SHARED6]"; do
	for _ in {1..16}; do
		for name in s1 s2; do
			ip -n $name route flush cache
			ip -n $name -6 route flush cache
		done
		on client socat -T "$WAIT_SECONDS" -u "TCP:$address:80" CREATE:received
		cmp file received || fail "a download from $address stalled"
	done
done
logged s1 'accepting connection'
logged s2 'accepting connection'

step "the gateway's own kernel gets errors too"
ip route add 203.0.113.0/24 dev fwd-s1
ip route add 2001:db8:7::/48 dev fwd-s1
expect_failure 'Destination Net Unreachable' ping -n -c 1 -W "$WAIT_SECONDS" 203.0.113.1
expect_failure 'No route' ping -n -c 1 -W "$WAIT_SECONDS" 2001:db8:7::1
expect_failure 'Destination Host Unreachable' ping -n -c 1 -W "$WAIT_SECONDS" 10.0.1.99
ip route add 10.0.0.2 dev fwd-s1
ip route add 2001:db8::2 dev fwd-s1
for destination in 10.0.0.2 2001:db8::2; do
	expect_failure 'mtu ?= ?1400' ping -n -c 1 -W "$WAIT_SECONDS" -M 'do' -s 1400 $destination
	expect_match "the kernel's path MTU" "$(ip route get $destination)" 'mtu 1400'
done

stop_gateway gw
