#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The kinds of node that a fabric file can ask for.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# limited KIB COMMAND...: runs it with that much lockable memory, and no way round the limit.
limited() {
	(ulimit -l "$1" && exec setpriv --bounding-set=-ipc_lock --inh-caps=-ipc_lock "${@:2}")
}

softib up "$TOP/config/fabric.ini"

step "a renamed, slower adapter with a smaller MTU"
info=$(softib exec old ibv_devinfo -v)
expect_match name "$info" 'hca_id:\s+ibp59s0$'
expect_match mtu "$info" 'active_mtu:\s+2048'
expect_match speed "$info" 'active_speed:\s+10.0 Gbps'
expect_match rate "$(softib exec old ibstat)" 'Rate: 40$'
expect_match "the SA's path" "$(softib exec n1 saquery --src-to-dst "$(lid_of n1):$(lid_of old)")" \
	'mtu\.+0x84$'
expect_match "the SA's path" "$(softib exec n1 saquery --src-to-dst "$(lid_of n1):$(lid_of n2)")" \
	'rate\.+0x91$'

step "the PCI address"
# shellcheck disable=SC2016 # the inner shell expands it
device=$(softib exec n1 sh -c 'realpath "$SYSFS_PATH/class/infiniband/mlx5_0/device"')
expect_equal "the link" "${device##*/}" 0000:3b:00.0
expect_match uevent "$(cat "$device/uevent")" '^PCI_SLOT_NAME=0000:3b:00.0$'

step "an Ethernet port, and no adapter"
expect_match link_layer "$(softib exec roce ibv_devinfo)" 'link_layer:\s+Ethernet'
expect_equal "discovered" "$(softib exec n1 ibnetdiscover | grep -Ec 'roce|bare|dual mlx5_0')" 0
expect_failure "has no InfiniBand port" softib link roce down
expect_failure "No IB devices found" softib exec bare ibv_devinfo

step "a port that requires a GRH reaches the SA and its peers only with one"
expect_failure "umad_send.*Invalid argument" softib exec virtual softib_peer join
expect_equal "the MLID" "$(softib exec virtual softib_peer join guid=0x0200000000000002)" \
	$((0xc000))
listen plain n1
expect_failure "ah != NULL.*Invalid argument" send virtual lid="$(lid_of n1)" qpn="$QPN"
send virtual lid="$(lid_of n1)" qpn="$QPN" guid="$(status .nodes.n1.guid)"
finish plain

step "the kernel holds the CM class"
softib exec n1 softib_peer claim_cm
expect_failure "methods.*Invalid argument" softib exec stock softib_peer claim_cm

step "no access to umad"
softib exec restricted ibv_devinfo
expect_failure "Permission denied" softib exec restricted cat /dev/infiniband/umad0

step "locked memory counts only where asked, includes the rings, and is given back"
limited 1024 softib exec n1 softib_peer register size=4000000
limited 1024 softib exec restricted softib_peer register size=500000 count=10
expect_failure "mr != NULL.*Cannot allocate memory" limited 1024 softib exec restricted \
	softib_peer register size=1000000
expect_failure "qp != NULL.*Cannot allocate memory" limited 284 softib exec restricted softib_peer \
	register
expect_quiet_opensm
softib down

step "a NUMA node, an SL for the SA, and paths that ask for a GRH"
cat >fabric.ini <<-EOF
	[fabric]
	sm_sl = 6
	path_hop_limit = 1
	path_traffic_class = 0x28
	path_flow_label = 0xabcde
	[node n1]
	numa_node = 1
	[node n2]
EOF
softib up fabric.ini
adapter=/sys/class/infiniband/mlx5_0
expect_equal "n1" "$(softib exec n1 cat $adapter/device/numa_node)" 1
expect_equal "n2" "$(softib exec n2 cat $adapter/device/numa_node)" -1
expect_equal "the SA's SL" "$(softib exec n1 cat $adapter/ports/1/sm_sl)" 6
path=$(softib exec n1 saquery --src-to-dst "$(lid_of n1):$(lid_of n2)")
expect_match "flow label and hop limit" "$path" 'hop_flow_raw\.+0xABCDE01$'
expect_match "traffic class" "$path" 'tclass\.+0x28$'
