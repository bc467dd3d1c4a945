#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Stock testpmd in Ethernet framing meets Linux: by itself, and in front of a namespace on a tap.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

start_host() {
	start_tap_host host n2 $OURS4/24
	add_ipv6 host $OURS6
}

# finds_duplicate HOST ADDRESS
finds_duplicate() {
	local address=("$2/64" dev "$(interface_of "$1")")
	on "$1" ip address add "${address[@]}"
	shows "inet6 $2/" "$1" ip -6 address show dadfailed
	on "$1" ip address delete "${address[@]}"
}

# link_local_of HOST
link_local_of() {
	on "$1" ip -json -6 address show scope link | jq -r '.[].addr_info[].local // empty'
}

softib up
boot_guest linux n1
await_guest linux
linux_up

step "icmpecho answers Linux's first ping"
start_testpmd echo n3 -a mlx5 --vdev net_ipoib -- --forward-mode=icmpecho
logged echo 'link up'
answers linux 192.0.2.3
answers linux -M 'do' -s 2016 192.0.2.3
stop_testpmd echo

step "Linux speaks first"
start_host
answers linux $OURS6
answers linux $OURS4
# DPDK's tap takes no longer frames. mtu_test.sh has the larger sizes.
guest linux ip link set ib0 mtu 1500
exchange_everything 1500 host

step "link-local addresses, all nodes, and duplicates"
answers linux "$(link_local_of host)%ib0"
answers host "$(link_local_of linux)%eth0"
answers linux -L ff02::1%ib0
answers host -L ff02::1%eth0
finds_duplicate host $LINUX6
finds_duplicate linux $OURS6

step "we restart with a new QPN, and Linux follows without asking"
old=$(link_address_of host)
answers linux $OURS4
answers linux $OURS6
remove_host host
start_tap_host host n2 $OURS4/24
new=$(link_address_of host)
[ "$new" != "$old" ] || fail "the port kept its QPN"
on host sh -c 'echo 1 >/proc/sys/net/ipv6/conf/eth0/ndisc_notify'
add_ipv6 host $OURS6
timed "Linux had the new QPN for IPv6" shows "$new" linux ip neighbour show $OURS6
on host "$UNPACKED/bin/busybox" arping -U -c 1 -w 1 -I eth0 $OURS4
timed "Linux had the new QPN for IPv4" shows "$new" linux ip neighbour show $OURS4
answers linux $OURS4
answers linux $OURS6

step "we speak first"
remove_host host
forget_neighbors linux
start_host
answers host $LINUX6
answers host $LINUX4

step "Linux restarts its interface"
guest linux ip link set ib0 down
guest_link_up linux ib0
add_ipv6 linux $LINUX6
answers host $LINUX4
answers host $LINUX6

step "Linux comes back with a new QPN"
renew_linux_qp
linux_up
answers linux $OURS4
answers linux $OURS6
answers host $LINUX4
answers host $LINUX6

step "a stock client gets a lease, and an IPv6 prefix, from dnsmasq on Linux"
spawn linux dnsmasq dnsmasq --no-daemon --port=0 --no-ping --dhcp-leasefile=leases \
	--dhcp-range=192.0.2.100,192.0.2.199 --dhcp-range=2001:db8::,ra-only
shows 'IP range' linux cat dnsmasq.log
ip -n host link set eth0 down
ip -n host address flush dev eth0
ip -n host link set eth0 up
lease=$(on host "$UNPACKED/bin/busybox" udhcpc -i eth0 -f -q -n -t 10 -s /bin/true 2>&1 |
	sed -n 's/.*lease of \([0-9.]*\) obtained.*/\1/p')
expect_match "the lease" "$lease" '^192\.0\.2\.1[0-9]{2}$'
shows " $lease " linux cat leases
ip -n host address add "$lease/24" dev eth0
answers linux "$lease"
shows 'inet6 2001:db8::' host ip -6 address show dynamic -tentative
answers host $LINUX6

remove_host host
stop_guest linux
softib down
