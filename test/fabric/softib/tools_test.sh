#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified rdma-core, perftest and infiniband-diags programs run on softib.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

softib up
lid=$(lid_of n2)

step "ibv_devinfo and ibstat agree with softib status"
info=$(softib exec n2 ibv_devinfo -v)
expect_match ibv_devinfo "$info" 'hca_id:\s+mlx5_0$'
expect_match ibv_devinfo "$info" 'state:\s+PORT_ACTIVE'
expect_match ibv_devinfo "$info" "port_lid:\s+$lid$"
expect_match ibv_devinfo "$info" 'GID\[  0\]:\s+fe80:0000:0000:0000:0002:c903:0050:0002'
info=$(softib exec n2 ibstat)
expect_match ibstat "$info" "Base lid: $lid$"
expect_match ibstat "$info" "SM lid: $(status .sm.lid)$"
expect_match ibstat "$info" "Port GUID: $(status .nodes.n2.guid)"

step "discovery and SA queries see every node"
expect_equal ibnetdiscover "$(softib exec n1 ibnetdiscover | grep -Ec '^Ca.*"n[1-4] mlx5_0"')" 4
expect_equal saquery "$(softib exec n1 saquery | grep -Ec 'NodeDescription\.+n[1-4] mlx5_0')" 4
expect_match "a path" "$(softib exec n1 saquery --src-to-dst "$(lid_of n1):$lid")" "dlid\.+$lid$"
expect_match sminfo "$(softib exec n1 sminfo)" 'SMINFO_MASTER'
expect_match "sminfo by directed route" "$(softib exec n1 sminfo -D 0,1,5)" 'SMINFO_MASTER'
expect_match dump_fts "$(softib exec n1 dump_fts)" "^$(printf 0x%04x "$lid") 002 "

step "three ping-pongs at once, with four processes on n1"
pair n1 n2 7001 ibv_ud_pingpong -s 2048 -n 200 -c
pair n1 n1 7002 ibv_ud_pingpong -s 64 -n 200 -e
pair n3 n1 7003 env MLX5_CQE_SIZE=128 MLX5_SHUT_UP_BF=1 ibv_ud_pingpong -s 4096 -n 200 -e -g 0
for port in 7001 7002 7003; do
	finish_pair "$port" '^200 iters in'
done

step "ib_send_bw loses nothing, and perfquery counts its packets"
softib exec n1 perfquery -x -R "$(lid_of n4)"
pair n4 n3 7004 ib_send_bw -c UD -F -n 20000 -s 2048
finish_pair 7004 '^ 2048 +20000 '
expect_match perfquery "$(softib exec n1 perfquery -x "$(lid_of n4)")" 'PortRcvPkts:\.+200[0-9]{2}$'
expect_match perfquery "$(softib exec n4 perfquery)" 'PortRcvPkts:\.+200[0-9]{2}$'
expect_no_drops
# The client of perftest 4.5 leaves one CQ behind. Anything else is a finding.
expect_equal "violations" "$(status '[.nodes[].violations | del(.leak)[]] | add')" 0
expect_quiet_opensm
