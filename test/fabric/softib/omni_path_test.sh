#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Omni-Path nodes, under rdma-core's stock hfi1 provider.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

ulimit -c 0
printf '[node a]\nadapter = hfi1\n[node b]\n' >mixed.ini
expect_failure "never share a wire" softib up mixed.ini
printf '[fabric]\nsa_mtu = 10240\n' >fabric.ini
printf '[node %s]\nadapter = hfi1\n' n1 n2 far >>fabric.ini
printf 'extended_lid = on\n[node roce]\nlink_layer = ethernet\n' >>fabric.ini
softib up fabric.ini

step "stock programs"
expect_match device "$(softib exec n1 ibv_devinfo)" 'hca_id:\s+hfi1_0$'
expect_match state "$(softib exec n1 ibstat)" 'State: Active'
pair n1 n2 7001 ibv_ud_pingpong -n 200 -e -g 0
pair n1 n2 7002 ibv_rc_pingpong -n 200 -e -s 65524 -m 4096
pair n1 n2 7003 ibv_srq_pingpong -q 100 -n 200 -e
for port in 7001 7002 7003; do
	finish_pair "$port" '^200 iters in'
done

step "multicast between nodes, and a port's events"
mlid=$(softib exec n1 softib_peer join)
softib exec n2 softib_peer join
listen member n2 mlid="$mlid" count=0
hears() {
	send n1 mlid="$mlid"
	grep -q "^packet 0: .* LID $(lid_of n1)$" member.log
}
wait_for "the switch to learn the group" hears
softib link n2 down
logged member 'event: port error'
softib link n2 up
kill_hard member

step "the SA's records carry the larger code, and the port does not"
path=$(softib exec n1 saquery --src-to-dst "$(lid_of n1):$(lid_of n2)")
expect_match "a path" "$path" 'mtu\.+0x87$'
expect_match "the group" "$(softib exec n1 saquery -g)" 'Mtu\.+0x87$'
expect_match "the port" "$(softib exec n1 ibv_devinfo)" 'active_mtu:\s+4096'

step "an extended LID shows as 0"
expect_match "the port" "$(softib exec far ibv_devinfo)" 'port_lid:\s+0$'
expect_match "a path" "$(softib exec n1 saquery --src-to-dst "$(lid_of n1):$(lid_of far)")" \
	'dlid\.+0$'
exchange far n1
logged exchange 'LID 0$'

step "no InfiniBand adapter can be added"
softib adapter roce remove
expect_failure "never share a wire" softib adapter roce insert infiniband

step "case by case"
SOFTIB_ENGINE=manual softib exec n1 softib_hfi1_cases

step "mistakes"
softib exec n1 softib_hfi1_misuse none
expect_no_violations
while read -r mistake rule; do
	expect_violation n1 "$rule" softib_hfi1_misuse "$mistake"
done < <(softib_hfi1_misuse)
