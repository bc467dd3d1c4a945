#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Beside a VRRP daemon, only the gateway that has the shared address answers ARP for other hosts.
# shellcheck source=../gateway/helpers.sh
. "$(dirname "$0")/../gateway/helpers.sh"

# proxies true|false
proxies() {
	local reached=false
	ip -n h1 neighbour flush all
	! on h1 ping -c 1 -W 1 192.0.2.3 || reached=true
	[ $reached = "$1" ]
}

add_host h1 192.0.2.2/24
add_host h2 192.0.2.3/24
cat >gw.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 1)
	[interface eth0]
	device = net_af_packet0,iface=h1
	address = 192.0.2.11/24
	proxy_arp = yes
	host_interface = west
	[interface eth1]
	device = net_af_packet1,iface=h2
	address = 192.0.2.11/24
	proxy_arp = yes
EOF
start_gateway gw

step "with no daemon it stands in for hosts"
answers h1 192.0.2.3

step "a backup listens for adverts, and does not"
start daemon socat -u UDP4-RECV:9,ip-add-membership=224.0.0.18:west /dev/null
wait_for "the gateway to stand by" proxies false
ip -n h1 neighbour flush all
refused 'From 192.0.2.2 .*Host Unreachable' h1 192.0.2.3
answers h1 192.0.2.11

step "a master does, until its daemon is stopped"
ip address add 192.0.2.1/24 dev west
wait_for "the gateway to stand in" proxies true
kill_hard daemon
ip address delete 192.0.2.1/24 dev west
wait_for "the gateway to stand by" proxies false
ip -n h1 neighbour flush all
refused 'From 192.0.2.2 .*Host Unreachable' h1 192.0.2.3
stop_gateway gw
