#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# An InfiniBand-only Linux node reaches storage at MTU 9000: first by UD only, then by connections.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../fabric/gateway/checks.sh
. "$TOP/test/fabric/gateway/checks.sh"

STORE4=203.0.113.2 STORE6=2001:db8:2::2 PLAIN=192.0.2.3

# too_big MTU HOST ADDRESS SIZE: a packet of that many IP bytes must draw that MTU.
too_big() {
	local headers=28
	[[ $3 != *:* ]] || headers=48
	expect_failure "mtu ?= ?$1\b" on "$2" ping -n -c 1 -W "$WAIT_SECONDS" -M 'do' -s $(($4 - headers)) "$3"
	forget_path_mtus "$2"
}

gateway_row() {
	ctl gw --json interfaces | jq -r ".interfaces[0] | $1"
}

softib up
boot_guest linux n1
add_host store $STORE4/24 203.0.113.1
ip link set store mtu 9000
ip -n store link set eth0 mtu 9000
ip -n store address add $STORE6/64 dev eth0 nodad
ip -n store route add default via 2001:db8:2::1
from_example gw gateway-storage.ini 2 's/0000:3b:00.0/net_pcap0,iface=store/
	/^arp_source/d; s/^address = 192.0.2.2.24/&\narp_source = 192.0.2.254/'
await_guest linux
linux_up
guest linux sh -c "ip route add 203.0.113.0/24 via $OURS4; ip route add 2001:db8:2::/64 via $OURS6"

step "on the port of a Linux host, the gateway's link-local address is its own, and a real duplicate is found"
sed "s|^address = $OURS6/64|&\naddress = $LINUX6/64|" gw.ini >beside.ini
start_gateway beside softib exec n1
logged beside "another host has $LINUX6,"
wait_for "the other addresses" ctl_holds beside interfaces ".unusable_addresses == {\"$LINUX6/64\": \"duplicate\"}"
expect_match interfaces "$(ctl beside interfaces)" "^ib0 .* $LINUX6/64 .* up \(address duplicate\)$"
answers linux "$(ctl beside --json interfaces | jq -r '.interfaces[0].addresses[-1] | rtrimstr("/64")')%ib0"
stop_gateway beside
start_gateway gw softib exec n2
addresses_ready gw
guest linux ip address add $OURS6/64 dev ib0
shows dadfailed linux ip -6 address show dev ib0
guest linux ip address delete $OURS6/64 dev ib0

step "ping and traceroute, through the gateway and to it"
answers store $LINUX4
answers store $LINUX6
for pair in "$STORE4 $OURS4" "$STORE6 $OURS6"; do
	read -r store ours <<<"$pair"
	answers linux "$store"
	answers linux "$ours"
	expect_equal "the way to $store" "$(guest linux traceroute -n -q 1 -w 30 "$store" | awk 'NR > 1 { print $2 }' | xargs)" "$ours $store"
	expect_equal "the way to $ours" "$(guest linux traceroute -n -q 1 -w 30 "$ours" | awk 'NR > 1 { print $2 }')" "$ours"
done
expect_match "recorded route" "$(guest linux ping -n -c 1 -W 30 -R $STORE4)" '^\s+203.0.113.1$'

step "MTU 9000 meets 2044"
for address in $LINUX4 $LINUX6; do
	too_big 2044 store "$address" 2045
done
answers store -M dont -s 8972 $LINUX4
counted gw ib0 '.counters.fragments_sent == 5'
start capture ipoibctl --socket gw.sock capture ib0 ib0.pcap
logged capture capturing
transfer store linux $LINUX4
transfer linux store $STORE6
counted gw ib0 '.counters.mss_clamped >= 2 and .drops.too_big == 2 and .counters.capture_missed == 0'

step "Wireshark reads the capture, and the clamped MSS in it"
stop capture
expect_equal "MSS" "$(tshark -r ib0.pcap -o tcp.check_checksum:TRUE -Y 'ipoib && tcp.flags.syn == 1 && tcp.checksum.status == 1' \
	-T fields -e tcp.options.mss_val 2>/dev/null | uniq | xargs)" '2004 1984'

step "with an ARP source, Linux keeps its receive queue while 100 other hosts are asked for"
expect_equal "receive queues" "$(gateway_row '.lcores | length')" 2
told_address() {
	guest linux ip -4 neighbour show $OURS4 | grep -o '00:[0-9a-f:]*'
}
# The announcements, and the replies that follow each, are long over.
told=$(told_address)
[ "$told" != "$(gateway_row .link_address)" ] || fail "Linux is on the first queue, so this shows nothing"
# shellcheck disable=SC2016 # for the host's shell
on store bash -c 'for host in {100..199}; do echo >/dev/udp/192.0.2.$host/9; done'
counted gw ib0 '.drops.neighbor_unreachable == 100'
expect_equal "the gateway's address at Linux" "$(told_address)" "$told"

step "the operator's view"
gid=$(softib exec n1 ibaddr | awk '{ print $2 }')
expect_match resolve "$(ctl gw resolve $LINUX4)" "^$LINUX4 +ib0 +$gid +0x[0-9a-f]{6} +[0-9]+ +0 +0xffff +ud +2044$"
expect_match neighbors "$(ctl gw neighbors)" "^$LINUX6 +ib0 +$gid +0x[0-9a-f]{6} +[0-9]+ +ud +2044 +[a-z]+ +[0-9]+s$"
expect_match groups "$(ctl gw groups)" '^ib0 +ff12:601b:ffff::1:ff00:2 +0xc[0-9a-f]{3} +member +joined$'
expect_failure 'not on an IPoIB subnet' ctl gw resolve $STORE4
expect_failure 'no ARP answer' ctl gw resolve 192.0.2.99
expect_equal "exit status" "$(ctl gw --json resolve $STORE4 | jq -r '.resolve[0].failed_step'; echo "${PIPESTATUS[0]}")" $'subnet\n4'

step "long packets to mixed peers: Linux takes connections, and the other host does not"
start_tap_host plain n3 $PLAIN/24
ip -n plain route add default via $OURS4
guest linux sh -c 'echo connected >/sys/class/net/ib0/mode; ip link set ib0 mtu 65520'
expect_match mode "$(ctl gw mode ib0 connected)" '^ib0 .* 65520 +connected '
shows "lladdr 80:${told#00:}" linux ip -4 neighbour show $OURS4
for size in 2044 2045 9000; do
	answers store -M 'do' -s $((size - 28)) $LINUX4
done
neighbor_is gw $LINUX4 '.transport == "rc" and .mtu == 65520'
answers store $PLAIN
too_big 2044 store $PLAIN 2045
too_big 2044 store $PLAIN 9000
counted gw ib0 '.port.tx_drop_oversize == null'

step "65520 bytes in a chain of mbufs: to the gateway, in fragments through it, and too big"
answers linux -M 'do' -s 65492 $OURS4
shows 'lladdr 80:' linux ip -6 neighbour show $OURS6
answers linux -M 'do' -s 65472 $OURS6
answers linux -M dont -s 65492 $STORE4
too_big 9000 linux $STORE4 65520
too_big 9000 linux $STORE6 65520
transfer linux store $STORE4
transfer store linux $LINUX6
remove_host plain

step "back to datagrams"
ctl gw mode ib0 datagram
neighbor_is gw $LINUX4 '.transport == "ud" and .mtu == 2044'
shows "lladdr $told" linux ip -4 neighbour show $OURS4
answers linux $STORE4

step "without one, a request moves Linux to the first queue, and its next packets move it back"
stop_gateway gw
sed -i 's/^arp_source = .*/queues = 2/' gw.ini
# Each of these would end in an exchange that tells Linux its queue too.
printf '[neighbors]\nreachable_time = 600s\n' >>gw.ini
guest linux sh -c 'cd /proc/sys/net/ipv4/neigh/ib0; echo 600 | tee base_reachable_time delay_first_probe_time'
start_gateway gw softib exec n2
addresses_ready gw
first=$(gateway_row .link_address)
answers store $LINUX4
is_moved() {
	on store bash -c 'echo >/dev/udp/192.0.2.99/9'
	[ "$(told_address)" = "$first" ]
}
is_back() {
	guest linux ping -c 1 -W 1 $STORE4 && [ "$(told_address)" != "$first" ]
}
# The announcements are over by then.
neighbor_is gw $LINUX4 '.age_ms > 3000'
wait_for "Linux to overhear a request" is_moved
wait_for "Linux to be on its own queue" is_back
counted gw ib0 '.counters.hosts_steered > 0'

stop_gateway gw
stop_guest linux
softib down
