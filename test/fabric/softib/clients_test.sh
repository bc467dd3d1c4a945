#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Programs that are slow, stopped, killed or idle.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# wakeups PID: how often the process's threads have gone to sleep.
wakeups() {
	awk '/^voluntary_ctxt_switches/ { sum += $2 } END { print sum }' "/proc/$1/task/"*/status
}

is_stopped() {
	! grep -h '^State:' "/proc/$1/task/"*/status | grep -qv stopped
}

# freeze NAME
freeze() {
	kill -STOP "${LAB_PIDS[$1]}"
	wait_for "$1 to stop" is_stopped "${LAB_PIDS[$1]}"
}

printf '[fabric]\nreceive_grace_ms = 500\n' >fabric.ini
softib up fabric.ini
n2=$(lid_of n2)

step "a flood between namespaces arrives whole and in order"
ip netns add elsewhere
listen sink n2 count=100000
ip netns exec elsewhere softib exec n1 softib_peer send lid="$n2" qpn="$QPN" count=100000 size=2048
finish sink
expect_no_drops

step "a killed program's state is freed, and its QPN is not given out again"
listen victim n2 mlid=0xc000
expect_equal "its objects" \
	"$(status '.nodes.n2.clients[] | [.pid, .pd, .mr, .cq, .qp, .mcast] | tojson')" \
	"[${LAB_PIDS[victim]},1,1,2,1,1]"
expect_match "status" "$(softib status)" "softib_peer .*1 PD, 1 MR, 2 CQ, 1 QP, 0 SRQ, 1 multicast"
kill_hard victim
wait_for "the client to go" status '.nodes.n2.clients == []'
old=$QPN
listen successor n2
[ "$QPN" != "$old" ] || fail "QPN $QPN was used again"
expect_drop n2 no_such_qp send n1 lid="$n2" qpn="$old"
expect_equal "attachments" "$(status '.nodes.n2.clients[].mcast')" 0

step "a stopped receiver stalls its sender only for a while, and each packet is counted"
freeze successor
send n1 lid="$n2" qpn="$QPN" count=2000 size=4096
status '.nodes.n2.drops.receiver_stalled > 0'
kill_hard successor
wait_for "the queued packets to be counted" status \
	'.nodes.n2.drops | .receiver_stalled + .receiver_gone == 2000'

step "a receiver that dies releases a stalled sender"
listen doomed n3 count=0
freeze doomed
start flood softib exec n1 softib_peer send lid="$(lid_of n3)" qpn="$QPN" count=2000 size=4096
wait_for "the lane to fill" status '.nodes.n3.traffic.rx_packets > 240'
kill_hard doomed
finish flood
wait_for "all to be counted" status \
	'.nodes.n3.drops | .receiver_stalled + .receiver_gone + .no_such_qp == 2000'

step "while an idle program's engine wakes 500 times, the fabric process sleeps"
softib sm stop
fabric=$(status .pid)
listen idle n1
engine_before=$(wakeups "${LAB_PIDS[idle]}")
fabric_before=$(wakeups "$fabric")
has_polled() {
	[ "$(wakeups "${LAB_PIDS[idle]}")" -gt $((engine_before + 500)) ]
}
wait_for "the engine to nap" has_polled
[ "$(wakeups "$fabric")" -le $((fabric_before + 1)) ] || fail "the idle fabric woke up"
expect_equal "the fabric's state" "$(awk '/^State/ { print $2 }' "/proc/$fabric/status")" S
