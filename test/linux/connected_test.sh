#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Stock testpmd meets Linux in each pairing of modes. A capture shows what RC carried.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=modes.sh
. "$TOP/test/linux/modes.sh"

# Of IP packets.
SIZES=(64 2044 2045 9000 65520)
# net_pcap takes no frame above 16128 bytes, so only icmpecho gets the longest packet in one piece.
PCAP_MTU=16000
FAR4=192.0.2.3 FAR6=2001:db8::3

dissect() {
	tshark -r fabric.pcap "$@" 2>tshark.log
}

# Prints "SENDER TRANSPORT IP_BYTES" for each message on the wire, from its packets' headers.
list_messages() {
	dissect -Y 'infiniband.bth.destqp > 1 && infiniband.bth.opcode != 17' -T fields \
		-e infiniband.lrh.slid -e infiniband.lrh.lnh -e infiniband.lrh.pktlen \
		-e infiniband.bth.opcode -e infiniband.bth.padcnt |
		awk -v linux="$LINUX_LID" '
			{ bytes[$1] += 4 * $3 - 24 - $5 - ($2 ~ /3$/ ? 40 : 0) - ($4 == 100 ? 8 : 0) }
			$4 == 0 || $4 == 1 { next } # the first or a middle packet
			{
				print $1 == linux ? "linux" : "we", $4 == 100 ? "UD" : "RC", bytes[$1] - 4
				bytes[$1] = 0
			}'
}

# carried SENDER TRANSPORT SIZE...
carried() {
	local size
	for size in "${@:3}"; do
		grep -qx "$1 $2 $size" messages || fail "$1 sent no $size bytes by $2: $(sort -u messages)"
	done
}

# bulk_went SENDER TRANSPORT: the TCP transfers and the long pings, and so nearly all bytes.
bulk_went() {
	awk -v sender="$1" -v transport="$2" '
		$1 == sender { all += $3; if ($2 == transport) part += $3 }
		END { exit !(part > 1000000 && (transport == "UD" ? part == all : part > 0.99 * all)) }
	' messages || fail "$1 did not send by $2: $(sort messages | uniq -c)"
}

# pings HOST ADDRESS: one of each size, which must be answered the first time.
pings() {
	local headers=28
	[[ $2 != *:* ]] || headers=48
	# shellcheck disable=SC2016 # for the host's shell
	on "$1" sh -c 'headers=$1; shift; for size; do ping -nq -c 1 -W 30 -s $((size - headers)) "$0" >ping.out || exit; done' \
		"$2" "$headers" "${SIZES[@]}" || fail "pings from $1: $(on "$1" cat ping.out)"
}

# Each side learns the path MTU, or opens its connection.
settle() {
	local address
	for address in "$OURS4" "$OURS6"; do
		answers_soon linux -s 9000 "$address"
	done
	for address in "$LINUX4" "$LINUX6"; do
		answers_soon host -s 9000 "$address"
	done
}

# After repeated failures the driver keeps to UD for a while, which the host takes for the path MTU.
reaches_linux_whole() {
	wait_for "a long ping to reach Linux in one piece" on host sh -c \
		"ip route flush cache && ping -nq -c 1 -W 1 -M do -s 8972 $LINUX4"
}

# our_qpn in|out: of the connection that is up in that direction.
our_qpn() {
	ask /ipoib/connections,0 |
		jq -e "[.rows[] | select(.direction == \"$1\" and .state == \"up\").qpn] | max"
}

# break_with FAULT...
break_with() {
	softib fault "$@"
	reaches_linux_whole
}

# exchange OUR_TRANSPORT LINUX_TRANSPORT
exchange() {
	forget_path_mtus linux
	forget_path_mtus host
	settle
	softib capture fabric.pcap
	pings linux $OURS4
	pings linux $OURS6
	pings host $LINUX4
	pings host $LINUX6
	transfer linux host $OURS4
	transfer host linux $LINUX6
	softib capture off
	list_messages >messages
	bulk_went we "$1"
	bulk_went linux "$2"
	if [ "$1" = RC ]; then carried we RC 64 2044 2045 9000; else carried we UD 64 2044; fi
	if [ "$2" = RC ]; then carried linux RC 64 2044 2045 9000; else carried linux UD 64 2044; fi
}

start_host() {
	start_pcap_host host n2 $OURS4/24 $PCAP_MTU "$1"
	add_ipv6 host $OURS6
	forget_neighbors linux
}

# sent_cm ATTRIBUTE [FILTER]: tshark must find such a message of ours.
sent_cm() {
	local filter="infiniband.lrh.slid == $OUR_LID && infiniband.mad.attributeid == $1${2:+ && $2}"
	[ -n "$(dissect -Y "$filter")" ] || fail "no '$filter' in: $(dissect -V -Y infiniband.mad)"
}

# echoes_whole DEVARGS: icmpecho sends the longest packet back in the chain that it arrived in.
echoes_whole() {
	local ours theirs
	softib capture fabric.pcap
	start_testpmd echo n2 -a mlx5 --vdev "net_ipoib,$1" -- --forward-mode=icmpecho --enable-scatter
	ours=$(link_address_of echo | cut -c 4-11)
	theirs=$(guest linux cut -c 4-11 /sys/class/net/ib0/address)
	forget_neighbors linux
	answers linux -M 'do' -s 65492 $FAR4
	stop_testpmd echo
	softib capture off
	list_messages >messages
	carried linux RC 65520
	carried we RC 65520
	sent_cm 0x10 "infiniband.cm.req.serviceid == 0x1000000000${theirs//:/} &&
		infiniband.cm.req.transpsvctype == 0 && infiniband.cm.req.pkey == 0xffff &&
		infiniband.cm.req.prim_locallid == $OUR_LID &&
		infiniband.cm.req.prim_remotelid == $LINUX_LID &&
		infiniband.cm.req.private[0:8] == 00:$ours:00:00:ff:f4"
	sent_cm 0x13 "infiniband.cm.rep.srq == 1 && infiniband.cm.rep.private[0:8] == 00:$ours:00:00:ff:f4"
	sent_cm 0x14 infiniband.cm.rtu.remotecommid
	sent_cm 0x15 infiniband.cm.dreq.remotecommid
	expect_equal "malformed MADs" "$(dissect -Y 'infiniband.mad && _ws.malformed')" ""
}

softib up
LINUX_LID=$(lid_of n1) OUR_LID=$(lid_of n2)
boot_guest linux n1
await_guest linux
linux_mode connected
linux_up

step "65520 bytes in one piece, both ways, and the CM's messages"
echoes_whole mode=connected

step "both are in connected mode"
start_host mode=connected
answers_soon linux -s 20000 $OURS4
# Past the MTU that we announce, Linux falls back not to that one but to its datagram MTU.
shows ' mtu 2044' linux ip route get $OURS4
guest linux ip link set ib0 mtu $PCAP_MTU
answers host -M 'do' -s 8972 $LINUX4
exchange RC RC

step "connections that break are made again"
break_with n2 send-error "$(our_qpn out)"
break_with n2 recv-error "$(our_qpn in)"
break_with n1 send-error
expect_equal "faults that struck" \
	"$(softib status --json | jq '[.nodes[].drops.injected_error] | add')" 3

step "beside Linux, a peer without RC draws too-big messages"
start_pcap_host far n3 $FAR4/24 2044
add_ipv6 far $FAR6
answers host $FAR4
answers host $FAR6
expect_failure 'Frag needed.*mtu = 2044' on host ping -n -c 1 -W "$WAIT_SECONDS" -M 'do' -s 2017 $FAR4
expect_failure 'too big: mtu=2044' on host ping -n -c 1 -W "$WAIT_SECONDS" -M 'do' -s 1997 $FAR6
for address in $FAR4 $FAR6; do
	shows 'mtu 2044' host ip route get "$address"
	answers host -s 9000 "$address"
done
reaches_linux_whole
remove_host far

step "only Linux is in connected mode"
our_mode datagram
exchange UD UD

step "both are in datagram mode"
linux_mode datagram
exchange UD UD

step "only we are in connected mode; Linux accepts connections all the same"
our_mode connected
exchange RC UD
remove_host host

step "both are in connected mode, on the verbs datapath"
linux_mode connected
echoes_whole mode=connected,datapath=verbs
guest linux ip link set ib0 mtu $PCAP_MTU
start_host mode=connected,datapath=verbs
exchange RC RC

step "Linux restarts its interface, and then comes back with a new QPN"
guest linux ip link set ib0 down
guest_link_up linux ib0
reaches_linux_whole
renew_linux_qp
linux_mode connected
linux_up
answers_soon linux -M 'do' -s 8972 $OURS4
reaches_linux_whole

step "each side gets a new LID"
softib lid n1 0x4321
softib lid n2 0x1234
reaches_linux_whole

step "we die with our connections up, and start again"
kill -KILL "${LAB_PIDS[host]}"
wait "${LAB_PIDS[host]}" 2>/dev/null || true
ip link delete host
ip netns delete host
start_pcap_host host n2 $OURS4/24 $PCAP_MTU mode=connected
reaches_linux_whole
remove_host host

stop_guest linux
softib down
