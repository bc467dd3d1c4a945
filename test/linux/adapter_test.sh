#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The guest is an ordinary node: what OpenSM does to its port reaches its kernel.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

PORT=/sys/class/infiniband/remote0/ports/1

# port_has FILE VALUE
port_has() {
	shows "^$2\$" linux cat "$PORT/$1"
}

# port_agrees FILE JQ_FILTER
port_agrees() {
	port_has "$1" "$(printf '%#x' "$(status "$2")")"
}

# raises EVENT COMMAND...
raises() {
	local lines
	lines=$(guest linux dmesg | wc -l)
	"${@:2}"
	shows "event: $1" linux sh -c "dmesg | tail -n +$((lines + 1))"
}

traffic_resumes() {
	answers_soon linux $HOST2
	answers_soon h2 $LINUX4
}

printf '[fabric]\nsm = off\n' >fabric.ini
softib up fabric.ini
boot_guest linux n1
await_guest linux

step "without an SM the port waits, and ib0 has no carrier"
port_has state '2: INIT'
guest linux ip link set ib0 up
shows NO-CARRIER linux ip link show ib0

step "the SM brings it up"
raises 'port active' softib sm start
guest_link_up linux ib0 $LINUX4/24
port_has state '4: ACTIVE'
port_agrees lid .nodes.n1.lid
port_agrees sm_lid .sm.lid
port_has gids/0 "$(softib exec n1 cat /sys/class/infiniband/mlx5_0/ports/1/gids/0)"
port_has pkeys/0 0xffff
expect_match "the mode" "$(guest linux ip -details link show ib0)" 'mode +datagram'
add_host h2 $HOST2/24 203.0.113.1
write_edge_config 2 h2 $HOST2 $HOST1 1
start_edge 2
guest linux ip route add default via $OURS4
answers linux $HOST2

step "a cable is pulled and plugged in"
raises 'port error' softib link n1 down
port_has state '1: DOWN'
shows NO-CARRIER linux ip link show ib0
raises 'port active' softib link n1 up
traffic_resumes

step "the guest gets a new LID, and then we do"
raises 'LID change' softib lid n1 0x4321
port_has lid 0x4321
traffic_resumes
softib lid n2 0x1234
traffic_resumes

step "a P_Key is added"
raises 'P_key change' softib partitions "$TOP/config/partitions.conf"
port_has pkeys/1 0x8002
traffic_resumes

step "another SM takes over, and both sides join their groups again"
raises 'client reregister' softib sm failover
port_agrees sm_lid .sm.lid
forget_neighbors linux
traffic_resumes

step "the guest learns the real outcome of its sends"
softib fault n1 send-error
expect_failure '0 received' guest linux ping -c 1 -W 1 $HOST2
shows 'failed send event \(status=[1-9]' linux dmesg
traffic_resumes

stop_gateway gw2
stop_guest linux
softib down
