#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Stock testpmd puts a Linux namespace on the fabric, and answers its pings on another node.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

softib up
softib capture fabric.pcap

step "the installed driver works with no further option"
DESTDIR=$LAB/root meson install -C "$BUILD" --no-rebuild --quiet
plugin=$(find root -path '*/pmds-*' -name librte_net_ipoib.so)
[ -f "root$(readlink "$plugin")" ] || fail "$plugin does not point to the installed driver"
# EAL reads the system's folder of drivers, so lay ours over it, in this lab's mounts only.
pmds=$(dirname "${plugin#root}")
mkdir pmds
cp -d "$pmds"/* pmds
ln -sf "$LAB/root$(readlink "$plugin")" pmds
mount --bind pmds "$pmds"
TESTPMD_DRIVER=()
LD_LIBRARY_PATH='' start_testpmd echo n2 -a mlx5 --vdev net_ipoib -- --forward-mode=icmpecho
umount -l "$pmds"
TESTPMD_DRIVER=(-d librte_net_ipoib.so)
logged echo 'link up: address 00(:[0-9a-f]{2}){19}, .* MTU 2044, .*mlx5 direct verbs'

step "the first ping is answered, and so is one of the full MTU"
start_tap_host host n1 192.0.2.1/24
ip netns exec host ping -c 1 -W "$WAIT_SECONDS" 192.0.2.2
ip -n host link set eth0 mtu 2044
expect_answers "$(ip netns exec host ping -c 20 -i 0.01 -w "$WAIT_SECONDS" -M 'do' -s 1472 192.0.2.2)" 20

step "a tool that never uses ARP reaches the peer in its devargs"
peer=$(grep -Eo '00(:[0-9a-f]{2}){19}' echo.log | head -n 1)
stop_testpmd host
softib capture off
start_testpmd sender n3 --vdev "net_ipoib,peer=$peer" -- --forward-mode=txonly
has_received() {
	softib status --json | jq -e '.nodes.n2.traffic.rx_packets > 1000'
}
wait_for "packets at n2" has_received
stop_testpmd sender
stop_testpmd echo

expect_equal "malformed packets" "$(tshark -r fabric.pcap -Y _ws.malformed 2>/dev/null)" ""
expect_match "the capture" "$(tshark -r fabric.pcap -Y icmp 2>/dev/null)" 'Echo \(ping\) reply'
softib down
