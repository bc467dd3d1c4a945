#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Packets around both of IPoIB's usual MTUs. Each port has four LIDs, and ours must send a GRH.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# start_host MTU OPTION...: as start_tap_host, but through net_pcap, which takes long frames.
start_host() {
	local mac
	add_host host $OURS4/24
	ip link set host mtu "$1"
	ip -n host link set eth0 mtu "$1"
	mac=$(ip -n host -json link show eth0 | jq -r '.[0].address')
	start_testpmd host n2 -a mlx5 --vdev "net_ipoib,mac=$mac" --vdev net_pcap0,iface=host -- \
		--forward-mode=io --max-pkt-len $(($1 + 18)) "${@:2}"
	logged host "link up: .* MTU $1,"
	add_ipv6 host $OURS6
}

printf '[fabric]\nlmc = 2\n[node n1]\n[node n2]\ngrh = required\n' >fabric.ini
softib up fabric.ini
boot_guest linux n1
await_guest linux
linux_up
shows '^2$' linux cat /sys/class/infiniband/remote0/ports/1/lid_mask_count
shows ' mtu 2044 ' linux ip link show ib0
start_host 2044
exchange_everything 2044 host
ip link delete host
remove_host host

step "the broadcast group is made anew, with an MTU of 4096"
echo 'Default=0x7fff, ipoib, mtu=5 : ALL=full;' >partitions.conf
softib partitions partitions.conf
softib sm restart
shows ' mtu 4092 .* state UP ' linux ip link show ib0
forget_neighbors linux
start_host 4092 --mbuf-size 4352
exchange_everything 4092 host
remove_host host

stop_guest linux
softib down
