#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# One Linux node at three sites: with tenants, diskless, and in a subnet that spans both sides.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../fabric/gateway/checks.sh
. "$TOP/test/fabric/gateway/checks.sh"

NODE=0x0002c90300500001 GATEWAY=0x0002c90300500002 SECOND_ADAPTER=0x0002c90300500003
RED=192.0.2.2 BLUE=192.0.2.130 RED_SERVER=203.0.113.2 BLUE_SERVER=198.18.0.2

# set_partitions RED_MEMBERS
set_partitions() {
	cat >partitions.conf <<-EOF
		Default=0x7fff, ipoib : ALL=full;
		Red=0x0010, ipoib : $1;
		Blue=0x0020, ipoib : $NODE=full, $SECOND_ADAPTER=full;
	EOF
	softib partitions partitions.conf
}

# The far end of the bond is a second gateway, which stands for the switch and the routers.
write_far_end() {
	cat >far.ini <<-EOF
		[eal]
		options = --no-huge --lcores $(lab_lcores 1 1)
	EOF
	printf '[interface %s-vlan]\ndevice = net_bonding0\n%bvlan = %s\naddress = 198.51.100.254/24\ntable = %s
		[interface %s]\ndevice = net_af_packet%s,iface=%s\naddress = %s/24\ntable = %s
		[routes %s]\nroute = default via 198.51.100.1\n' \
		red 'member = net_af_packet0,iface=cable0\nmember = net_af_packet1,iface=cable1\n' 10 red \
		red 2 red 203.0.113.1 red red blue '' 20 blue blue 3 blue 198.18.0.1 blue blue >>far.ini
}

printf '[node n1]\n[node n2]\n[node second]\nhost = n2\n' >fabric.ini
softib up fabric.ini
set_partitions "$NODE=full, $GATEWAY=full"
boot_guest linux n1

step "two adapters and partitions, and two VLANs on an LACP bond"
add_host red $RED_SERVER/24 203.0.113.1
add_host blue $BLUE_SERVER/24 198.18.0.1
from_example gw gateway-tenants.ini 1 's/0000:3b:00.([01])/net_tap\1,iface=cable\1/'
printf '[neighbors]\nprobe_interval = 500ms\n' >>gw.ini
start_gateway gw softib exec n2
logged gw 'red-eth: link down: no LACP partner'
write_far_end
start_gateway far
await_guest linux
guest_link_up linux ib0
for tenant in "red 0x8010 $RED 192.0.2.1" "blue 0x8020 $BLUE 192.0.2.129"; do
	read -r name pkey address router <<<"$tenant"
	guest linux ip link add link ib0 name "$name" type ipoib pkey "$pkey"
	guest_link_up linux "$name" "$address/25"
	guest linux ip route add default via "$router" metric "$((pkey))"
done
guest linux ip route add 198.18.0.0/24 via 192.0.2.129
for name in gw far; do
	addresses_ready $name
	wait_for "both members" ctl_holds $name interfaces '[.members[] | select(.active)] | length == 2'
done

step "each tenant reaches its own server, under its own tag"
start capture ipoibctl --socket gw.sock capture --count 4 blue-eth blue.pcap
logged capture capturing
answers linux -I red $RED_SERVER
transfer linux red $RED_SERVER
answers linux -I blue $BLUE_SERVER
answers blue $BLUE
finish capture
expect_equal "tags" "$(tshark -r blue.pcap -T fields -e vlan.id 2>/dev/null | xargs)" '20 20 20 20'

step "and nothing of the other's"
# Red's two routers have default routes to each other, so this comes back with a source of the fabric's.
expect_failure '0 received' guest linux ping -n -c 1 -W 1 -I red $BLUE_SERVER
counted gw red-eth '.drops.source_check_failed == 1'
expect_failure 'Time to live exceeded' on red ping -n -c 1 -W "$WAIT_SECONDS" $BLUE
expect_failure 'Time to live exceeded' on red ping -n -c 1 -W "$WAIT_SECONDS" 192.0.2.129

step "the bond goes on with one member"
ip link set cable1 down
wait_for "one member" ctl_holds gw interfaces '[.members[].active] == [true, false]'
expect_match interfaces "$(ctl gw interfaces)" '^red-eth .* 10 +red +up \(1 of 2 members\)$'
before=$(counter far red .counters.tx_packets)
# shellcheck disable=SC2016 # for the guest's shell
guest linux sh -c 'for port in $(seq 20); do echo | socat -u - "UDP:$0:$port"; done' $RED_SERVER
counted far red ".counters.tx_packets >= $before + 20"
stop_gateway far

step "at 3 a.m., resolve names the step that fails"
gid=$(softib exec n1 ibaddr | awk '{ print $2 }')
expect_match resolve "$(ctl gw resolve $RED)" "^$RED +red-ib +$gid .* 0x8010 "
set_partitions "$GATEWAY=full"
expect_failure "not in the partition: the SA knows $gid" ctl gw resolve $RED
set_partitions "$NODE=full"
wait_for_link gw red-ib down
expect_failure "not in the partition: the gateway's own port" ctl gw resolve $RED
softib link n1 down
expect_failure "no path from the SA to $gid" ctl gw resolve $BLUE
softib link n1 up
stop_gateway gw
guest linux sh -c 'ip link delete red; ip link delete blue'

step "a diskless node gets a lease from dnsmasq, whatever its identifier"
from_example gw gateway-diskless.ini 1 's/0000:3b:00.0/net_af_packet0,iface=red/'
start_gateway gw softib exec n2
start dnsmasq ip netns exec red dnsmasq --no-daemon --conf-file=/dev/null --port=0 --log-dhcp --no-ping \
	--dhcp-range=192.0.2.100,192.0.2.199,255.255.255.0 --dhcp-leasefile="$LAB/leases"
logged dnsmasq 'DHCP, IP range'
wait_for_link gw ib0 up
guest_link_up linux ib0

# dhcp TYPE HARDWARE_LENGTH IDENTIFIER [OPTION]: in hexadecimal. Prints the address that the answer gives.
dhcp() {
	local message
	printf -v message '0120%02x00%s00008000%032d%s%0400d638253633501%s3d%02x%s%sff' "$2" "${3: -8}" 0 \
		"$( (($2 > 0)) && echo "$guid" || echo 0000000000000000)" 0 "$1" $((${#3} / 2)) "$3" "${4:-}"
	guest linux sh -c "echo $message | xxd -r -p >question"
	spawn linux client socat -d -d -u UDP-RECVFROM:68,reuseaddr CREATE:answer
	shows 'receiving on' linux cat client.log
	guest linux socat -u OPEN:question UDP-DATAGRAM:255.255.255.255:67,broadcast,so-bindtodevice=ib0
	shows 'exiting with status 0' linux cat client.log
	guest linux xxd -p -s 16 -l 4 answer
}
guid=${NODE#0x}
for client in "0 ff000000000002000002c900$guid" "0 20$guid" "8 ff0000000700010020aabbccdd0000a5a5"; do
	read -r length identifier <<<"$client"
	offer=$(dhcp 01 "$length" "$identifier")
	expect_equal "the lease" "$(dhcp 03 "$length" "$identifier" "3204${offer}3604cb007102")" "$offer"
	expect_match leases "$(tr -d : <leases)" " 192.0.2.$((16#${offer:6})) .* $identifier$"
done
expect_equal "different leases" "$(awk '{ print $3 }' leases | sort -u | wc -l)" 3

step "by a reload, one subnet spans both sides, and no host has a route"
from_example gw gateway-one-subnet.ini 1 's/0000:3b:00.0/net_af_packet0,iface=red/'
ctl gw reload
ip -n red address flush dev eth0
ip -n red address add 198.18.7.7/16 dev eth0
guest linux ip address add 198.18.7.8/16 dev ib0
answers linux 198.18.7.7
forget_neighbors linux red
answers red 198.18.7.8
transfer linux red 198.18.7.7
unreachable red 198.18.7.9
expect_equal "answers for a host that is not there" "$(ip -n red neighbour show 198.18.7.9 | grep -c lladdr)" 0

stop_gateway gw
stop_guest linux
softib down
