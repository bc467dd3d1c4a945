#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Packets around both of IPoIB's usual MTUs. Each port has four LIDs, and ours must send a GRH.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=modes.sh
. "$TOP/test/linux/modes.sh"

# start_host MTU OPTION...
start_host() {
	start_pcap_host host n2 $OURS4/24 "$1" '' "${@:2}"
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
remove_host host

step "the broadcast group is made anew, with an MTU of 4096"
echo 'Default=0x7fff, ipoib, mtu=5 : ALL=full;' >partitions.conf
softib partitions partitions.conf
softib sm restart
shows ' mtu 4092 .* state UP ' linux ip link show ib0
forget_neighbors linux
start_host 4092 --mbuf-size 4352
exchange_everything 4092 host

step "connections work there too"
linux_mode connected
our_mode connected
uses_connections host $LINUX4
transfer linux host $OURS4
softib capture fabric.pcap
linux_mode datagram
wait_for "Linux to close its connection" counted '.connections_closed == 1'
softib capture off
# Linux's own CM messages have no GRH here, and ours must all the same.
expect_match "our DREP" "$(tshark -r fabric.pcap -Y infiniband.grh 2>&1)" DisconnectReply
remove_host host

stop_guest linux
softib down
