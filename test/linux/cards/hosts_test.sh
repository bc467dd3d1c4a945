#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Between Linux's IPoIB and a PCI card: hosts that share an address, have many, or are kept apart.
# shellcheck disable=SC2016 # the quoted scripts are for a guest's shell to expand
# shellcheck source=site.sh
. "$(dirname "$0")/site.sh"

SHARED=198.18.0.80

site_up

step "two servers share an address, and too-big reaches the one that has the flow"
reload "s/^mtu = 9000/mtu = 1400/; \$a [routes]\nroute = $SHARED via 192.0.2.11 via 192.0.2.12"
guest linux sh -c 'head -c 10000 /dev/urandom >file'
for host in 11 12; do
	guest linux sh -ec 'ip netns add "s$0"
		ip link add link ib0 name "ib$0" type ipoib pkey 0xffff
		ip link set "ib$0" netns "s$0"
		for command in "link set ib$0 up" "address add 192.0.2.$0/24 dev ib$0" "address add $1 dev ib$0" \
			"route add default via $2"; do ip -n "s$0" $command; done' $host $SHARED "$OURS4"
	spawn linux "s$host" ip netns exec "s$host" socat -d -d -U TCP-LISTEN:80,fork,reuseaddr OPEN:file
	shows 'listening on' linux cat "s$host.log"
done
wait_for "both servers" ctl_holds gw routes '[.next_hops[].alive] == [true, true]'
sum=$(guest linux sh -c 'md5sum <file')
for _ in {1..16}; do
	guest linux sh -c 'ip -n s11 route flush cache; ip -n s12 route flush cache'
	expect_equal "a download" "$(on eth socat -T "$WAIT_SECONDS" -u TCP:$SHARED:80 - | md5sum)" "$sum"
done
for host in 11 12; do
	guest linux grep -q 'accepting connection' "s$host.log"
	end_spawned linux "s$host"
	guest linux ip -n "s$host" link delete "ib$host"
done

step "a link with no IPv4 address borrows one for its errors"
reload "\|^address = $OURS4|d"
guest gw ip route add "$LINUX4" via inet6 "$LINUX6" dev fwd-ib0
guest linux ip route add $ETH4 via inet6 "$OURS6" dev ib0
answers_soon linux $ETH4
ping_draws 'From 203.0.113.1 .*Time to live exceeded' linux -t 1 $ETH4
guest linux ip route del $ETH4
guest gw ip route del "$LINUX4"

step "a second adapter in the same subnet stands in for none of its hosts"
reload "s/^device = net_ipoib0/&,ibdev=mlx5_0\nproxy_arp = yes/
	\$a [interface ib1]\ndevice = net_ipoib1,ibdev=mlx5_1\naddress = $OURS4/24\nproxy_arp = yes"
logged ipoib-fwd 'are on one link'
forget_neighbors linux
answers linux $OTHER
linux_finds $OTHER "$(other_ctl --json interfaces | jq -r '.interfaces[0].link_address')"
answers_soon linux $ETH4
for name in ib0 ib1; do
	counted gw $name '.counters.proxy_arp_replies_sent == 0'
done

step "an Ethernet host with more addresses than the neighbour table holds locks nobody out"
stop_card_gateway
printf '[neighbors]\nlimit = 64\n' | cat first.ini - >gw.ini
start_card_gateway "${FABRIC[@]}" exec n2
addresses_ready gw
for host in {101..190}; do
	ip -n eth address add "203.0.113.$host/24" dev eth0
	start "ping$host" on eth ping -nq -c 1 -w "$WAIT_SECONDS" -I "203.0.113.$host" 203.0.113.1
done
for host in {101..190}; do
	finish "ping$host"
	rm "ping$host.log"
done
answers_soon linux $ETH4
answers eth $OTHER

step "two limited members do not reach each other through the gateway"
echo "Default=0x7fff, ipoib : ALL=limited, SELF=full, $(fabric status --json | jq -r .nodes.n2.guid)=full;" >partitions.conf
fabric partitions "$LAB/partitions.conf"
shows '^0x7fff$' linux sh -c 'cat /sys/class/infiniband/*/ports/1/pkeys/0'
logged other 'limited member'
answers_soon linux $ETH4
answers_soon eth $OTHER
guest linux ip route add $OTHER via "$OURS4"
ping_draws 'Packet filtered' linux $OTHER

site_down
