#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# VLANs and an LACP bond on cards that filter tags and MACs. Linux's own are at the other end.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

card_to_host h1 e1000e
card_to_switch trunk "$VIRTIO"
card_to_switch first "$VIRTIO,speed=1000,duplex=full"
card_to_switch second e1000e
boot_switch
boot_gateway_guest
await_guest switch
host_up h1 9000 198.51.100.2/24 2001:db8:1::2/64

# add_vlan INTERFACE ID: 198.18.ID.0/24 and 2001:db8:ID::/64, on the switch.
add_vlan() {
	# shellcheck disable=SC2016 # for the guest's shell
	guest switch sh -ec 'ip link add link "$0" name "v$1" up type vlan id "$1"
		ip address add "198.18.$1.2/24" dev "v$1"; ip address add "2001:db8:$1::2/64" dev "v$1" nodad
		ip route add default via "198.18.$1.1" table "$1"; ip rule add from "198.18.$1.2" table "$1"
		ip route add default via "2001:db8:$1::1" table "$1"; ip -6 rule add from "2001:db8:$1::2" table "$1"' "$@"
}

# vlan_section DEVICE ID
vlan_section() {
	printf '[interface v%s]\ndevice = %s\nvlan = %s\nmtu = 9000\naddress = 198.18.%s.1/24\naddress = 2001:db8:%s::1/64\n' \
		"$2" "$1" "$2" "$2" "$2"
}

# vlan_forwards ID
vlan_forwards() {
	forget_neighbors switch
	answers switch -M 'do' -s 8952 -I "2001:db8:$1::2" 2001:db8:1::2
	answers h1 -M 'do' -s 8972 "198.18.$1.2"
}

# The switch spreads the flows over both members, of which each must take the bond's MAC.
bond_forwards() {
	flows_arrive switch h1 198.51.100.2
	flows_arrive h1 switch 198.18.30.2
}

# switch_uses COUNT: waits until so many members are collecting and distributing there.
switch_uses() {
	shows "^$1$" switch sh -c "ip -details link show | grep -c 'ad_actor_oper_port_state_str <[^>]*distributing'"
}

guest switch sh -ec 'ip link set eth0 mtu 9000 up
	ip link add lag mtu 9000 type bond mode 802.3ad miimon 100 lacp_rate fast xmit_hash_policy layer3+4
	ip link set eth1 master lag; ip link set eth2 master lag; ip link set lag up'
add_vlan eth0 10
add_vlan eth0 20
add_vlan lag 30
guest switch ip route add 198.51.100.0/24 via 198.18.30.1
cat >gw.ini <<-EOF
	[eal]
	options = --lcores 0@0,1@1
	[interface h1]
	device = ${CARD_ADDRESS[h1]}
	mtu = 9000
	address = 198.51.100.1/24
	address = 2001:db8:1::1/64
	$(vlan_section "${CARD_ADDRESS[trunk]}" 10)
	$(vlan_section net_bonding0 30)
	member = ${CARD_ADDRESS[first]}
	member = ${CARD_ADDRESS[second]}
EOF

step "a VLAN passes the card's filter"
set_cable second out
start_card_gateway
addresses_ready gw
vlan_forwards 10

step "so does one that a reload adds"
vlan_section "${CARD_ADDRESS[trunk]}" 20 >>gw.ini
ctl gw reload
addresses_ready gw
vlan_forwards 20
vlan_forwards 10

step "the bond's second member comes up late"
members_are v30 '[true, false]'
vlan_forwards 30
set_cable second in
members_are v30 '[true, true]'
switch_uses 2
bond_forwards

step "its first member, whose MAC it has, is unplugged"
mac=$(ctl gw --json interfaces | jq '.interfaces[] | select(.name == "v30") | .link_address')
downs=$(grep -c 'v30: link down' ipoib-fwd.log)
unplug_card first
qmp switch set_link '{"name": "first", "up": false}'
members_are v30 '[false, true]'
switch_uses 1
vlan_forwards 30

step "and plugged in again"
qmp switch set_link '{"name": "first", "up": true}'
plug_card first
members_are v30 '[true, true]'
switch_uses 2
bond_forwards
ctl_holds gw interfaces ".name == \"v30\" and .link_address == $mac"
expect_equal "times that the bond was down" "$(grep -c 'v30: link down' ipoib-fwd.log)" "$downs"

step "both are unplugged, and one returns"
unplug_card second
unplug_card first
qmp switch set_link '{"name": "first", "up": false}'
wait_for_link gw v30 down
plug_card second
members_are v30 '[false, true]'
switch_uses 1
addresses_ready gw
vlan_forwards 30

stop_card_gateway
stop_gateway_guest
power_off switch
