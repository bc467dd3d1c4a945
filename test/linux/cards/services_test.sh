#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Between Linux's IPoIB and a PCI card: the kernel's routes, ipoibctl, a floating address, DHCP.
# shellcheck disable=SC2016 # the quoted scripts are for a guest's shell to expand
# shellcheck source=site.sh
. "$(dirname "$0")/site.sh"

FLOATING=192.0.2.100

site_up

step "the kernel's routes refuse in their own ways"
guest gw sh -ec 'ip route add blackhole 198.19.0.0/24; ip route add prohibit 198.19.1.0/24'
kernel_routes_are 2
expect_failure '0 received, 100% packet loss' guest linux ping -n -c 1 -W 1 198.19.0.1
counted gw ib0 '.drops.route_blackhole == 1'
ping_draws 'Packet filtered' linux 198.19.1.1

step "twenty clients list the routes at once"
for ((route = 0; route < 3000; route++)); do
	echo "route add 10.$((route / 256)).$((route % 256)).0/24 via $ETH4"
done >routes
shared gw ip -batch "$LAB/routes"
kernel_routes_are 3002
shared gw sh -c 'for n in $(seq 20); do ipoibctl --socket /run/gw.sock --json routes >"$0/list$n" & done; wait' "$LAB"
for list in list{1..20}; do
	expect_equal "routes in $list" "$(jq '.routes | length' "$list")" 3006
done

step "a pulled cable is told to the kernel while a client has stopped reading its list"
start_inside stalled sh -c 'echo "{\"command\": \"routes\"}" | socat -t 600 - UNIX-CONNECT:/run/gw.sock |
	{ head -c 1; echo " begun"; exec sleep 600; }'
logged stalled begun
set_cable eth out
shows '^0$' gw cat /sys/class/net/fwd-eth0/carrier
set_cable eth in
guest gw ip route flush via $ETH4
addresses_ready gw
answers_soon linux $ETH4

step "hosts return to a gateway that stood still while another had its floating address"
guest gw ip address add $FLOATING/24 dev fwd-ib0
answers_soon linux $FLOATING
ours=$(ctl gw --json interfaces | jq -r '.interfaces[0].link_address')
guest gw kill -STOP "$(<ipoib-fwd.pid)"
echo "address = $FLOATING/24" >>other.ini
other_ctl reload
linux_finds $FLOATING "$(other_ctl --json interfaces | jq -r '.interfaces[0].link_address')"
sed -i '$d' other.ini
other_ctl reload
guest gw kill -CONT "$(<ipoib-fwd.pid)"
linux_finds $FLOATING "$ours"
guest gw ip address del $FLOATING/24 dev fwd-ib0

step "a DHCP server answers from its own address, and names the floating one that was asked"
reload 's/^device = net_ipoib0/&\ndhcp_relay = 203.0.113.67/'
spawn linux client socat -d -d -u UDP-RECVFROM:68,reuseaddr CREATE:offer
shows 'receiving on' linux cat client.log
printf '02200000%040dC0000202%0416d638253633501023604CB007143FF' 0 0 | basenc --base16 -d >offer
on eth socat -u OPEN:offer "UDP:$OURS4:67,sourceport=67"
shows "$(md5sum <offer)" linux sh -c 'md5sum <offer'

step "long datagrams for dead hosts cost another host nothing"
reload 's/^device = net_ipoib0/&,mode=connected/'
guest linux sh -c 'echo connected >/sys/class/net/ib0/mode; ip link set ib0 mtu 65520'
answers_soon linux $ETH4
answers_soon eth $OTHER
start_flow eth $OTHER
guest linux sh -c 'for host in $(seq 101 120); do ping -nq -c 5 -l 5 -W 1 -s 60000 "203.0.113.$host" & done; wait' >/dev/null
counted gw eth0 '(.drops | .neighbor_unreachable + .hold_queue_full + .resolver_busy == 100 and .no_mbuf == 0)'
flow_lost_nothing

site_down
