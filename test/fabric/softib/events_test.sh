#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Link, LID, partition and SM changes go through OpenSM and reach running programs.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# expect_events EVENTS COMMAND...: a program on n1 must see just these, in this order.
expect_events() {
	local expected=$1 before
	before=$(wc -l <watcher.log)
	"${@:2}"
	wait_for "the events '$expected'" events_are "$before" "$expected"
}

events_are() {
	local seen
	seen=$(tail -n "+$(($1 + 1))" watcher.log | sed -n 's/^event: \(.*\);.*/\1/p' | paste -sd,)
	echo "$seen"
	[ "$seen" = "$2" ]
}

traffic_flows() {
	listen probe n1
	send n2 lid="$(lid_of n1)" qpn="$QPN"
	finish probe
}

step "without an SM, ports wait in INIT"
printf '[fabric]\nsm = off\n' >fabric.ini
softib up fabric.ini
expect_equal "n1" "$(status '.nodes.n1 | "\(.state) \(.lid)"')" "INIT 0"
listen watcher n1 count=0
expect_drop n2 port_inactive send n2 lid=3 qpn=300
expect_events "LID change,client reregistration,port active" softib sm start
traffic_flows

step "a cable is pulled and plugged in"
expect_events "port error" softib link n1 down
expect_match ibstat "$(softib exec n1 ibstat)" 'Physical state: Polling'
expect_drop n1 port_inactive send n1 lid="$(lid_of n2)" qpn=300
expect_drop n2 wrong_lid send n2 lid="$(lid_of n1)" qpn=300
expect_events "port error,client reregistration,port active" softib link n1 up
traffic_flows

step "a new LID"
old=$(lid_of n1)
expect_events "LID change,client reregistration" softib lid n1 0x4321
expect_equal "LID" "$(lid_of n1)" $((0x4321))
expect_drop n2 wrong_lid send n2 lid="$old" qpn=300
expect_failure "LID 17185 is taken by n1" softib lid n2 17185
traffic_flows

step "partitions change while programs run"
expect_events "P_Key change" softib partitions "$TOP/config/partitions.conf"
expect_equal "sysfs" "$(softib exec n1 cat /sys/class/infiniband/mlx5_0/ports/1/pkeys/1)" 0x8002
expect_quiet_opensm

step "the SM restarts, fails over and stops"
old=$(status .sm.lid)
expect_events "client reregistration" softib sm restart
expect_equal "the SM's LID" "$(status .sm.lid)" "$old"
expect_events "client reregistration" softib sm failover
[ "$(status .sm.lid)" != "$old" ] || fail "the SM kept its LID in a failover"
logged watcher "sm_lid $(status .sm.lid)$"
softib exec n1 softib_peer join
softib sm stop
expect_equal "n1 without an SM" "$(status '"\(.nodes.n1.state) \(.sm.running)"')" "ACTIVE false"
traffic_flows
softib link n1 down
expect_drop n2 link_down send n2 lid="$(lid_of n1)" qpn=300
softib link n1 up
softib sm start
traffic_flows
expect_quiet_opensm

step "a link that flaps more often than OpenSM heeds traps"
for _ in {1..12}; do
	softib link n3 down
	softib link n3 up
	expect_equal "n3" "$(status .nodes.n3.state)" ACTIVE
done

step "a partition file that OpenSM cannot parse is withdrawn"
echo 'Default=0x7fff : nobody;' >bad.conf
expect_failure "OpenSM rejects bad.conf: PARSE ERROR: line 1" softib partitions bad.conf
expect_equal "P_Keys" "$(status '.nodes.n1.pkeys | join(" ")')" "0xffff 0x8002"

step "a program outlives the fabric"
softib down
logged watcher '^event: local catastrophic error'
