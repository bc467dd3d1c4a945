#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Packets go where OpenSM's tables let them, and each one that does not is counted.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

cat >fabric.ini <<EOF
[fabric]
lmc = 1
[node n1]
[node n2]
[node n3]
[node n4]
mtu = 2048
EOF
softib up fabric.ini --partitions "$TOP/config/partitions.conf"
n2=$(lid_of n2)

# n1 is a full member of 0x0002, n2 and n3 are limited members, and n4 is outside it.
expect_equal "n1's P_Keys" "$(status '.nodes.n1.pkeys | join(" ")')" "0xffff 0x8002"
expect_equal "n2's P_Keys" "$(status '.nodes.n2.pkeys | join(" ")')" "0xffff 0x0002"

step "wrong addresses and keys"
listen target n2
good=(lid="$n2" qpn="$QPN")
expect_drop n1 wrong_lid send n1 "${good[@]}" lid=999
expect_drop n3 no_such_qp send n1 "${good[@]}" lid="$(lid_of n3)"
expect_drop n2 no_such_qp send n1 "${good[@]}" qpn=$((QPN + 4096))
expect_drop n2 wrong_qkey send n1 "${good[@]}" qkey=0xb1c
expect_drop n2 wrong_gid send n1 "${good[@]}" guid=0x1234
expect_drop n2 wrong_pkey send n1 "${good[@]}" pkey_index=1
expect_drop n1 wrong_pkey send n1 "${good[@]}" pkey_index=9

step "the first packet to arrive is the right one, sent to the port's second LID"
send n1 "${good[@]}" lid=$((n2 + 1)) guid="$(status .nodes.n2.guid)" size=77
finish target
logged target '^packet 0: 77 bytes, path bits 1,'

step "partitions: the switch guards a port outside one, and limited members cannot talk"
listen limited n2 pkey_index=1
expect_drop n1 wrong_pkey send n1 lid="$(lid_of n4)" qpn=300 pkey_index=1
expect_drop n2 wrong_pkey send n3 lid="$n2" qpn="$QPN" pkey_index=1
send n1 lid="$n2" qpn="$QPN" pkey_index=1 size=78
finish limited
logged limited '^packet 0: 78 bytes'

step "a link's MTU"
listen narrow n4
expect_drop n1 mtu_exceeded send n1 lid="$(lid_of n4)" qpn="$QPN" size=2049
send n1 lid="$(lid_of n4)" qpn="$QPN" size=2048
finish narrow
logged narrow '^packet 0: 2048 bytes'

step "an empty receive queue"
listen empty n2 buffers=0
expect_drop n2 receive_queue_empty send n1 lid="$n2" qpn="$QPN"
kill_hard empty

# in_group NODE...: the switch sends the broadcast group to exactly these nodes' ports.
in_group() {
	local pattern=^0xc000 port
	for port in 1 2 3 4; do
		[[ " $* " == *" n$port "* ]] && pattern+='x ' || pattern+='  '
	done
	softib exec n1 dump_fts -M | sed -E 's/^0xc000 {8}/0xc000/' | grep -q "$pattern"
}

step "multicast needs both the port's join and the QP's attachment"
mlid=$(softib exec n1 softib_peer join)
listen outsider n3 mlid="$mlid"
expect_drop n1 no_members send n1 mlid="$mlid"
softib exec n2 softib_peer join
wait_for "the switch to learn of n2" in_group n1 n2
expect_drop n2 not_attached send n1 mlid="$mlid"
listen first n2 mlid="$mlid"
listen second n2 mlid="$mlid"
listen beside n1 mlid="$mlid"
send n1 mlid="$mlid" size=79
for listener in first second beside; do
	finish "$listener"
	logged "$listener" '^packet 0: 79 bytes'
done
softib exec n3 softib_peer join
wait_for "the switch to learn of n3" in_group n1 n2 n3
send n1 mlid="$mlid" size=80
finish outsider
logged outsider '^packet 0: 80 bytes'
expect_quiet_opensm
