#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Debian's Open vSwitch bridges Linux to the port, and testpmd on another node answers its pings.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

export OVS_RUNDIR=$LAB OVS_LOGDIR=$LAB OVS_DBDIR=$LAB OVS_SYSCONFDIR=$LAB

vsctl() {
	ovs-vsctl --timeout="$WAIT_SECONDS" "$@"
}

port_is_up() {
	[ "$(vsctl get Interface ib0 link_state)" = up ]
}

# ping_over DEVARGS QUEUES
ping_over() {
	step "a ping over a port with $1, queues: $2"
	vsctl add-port br0 ib0 -- set Interface ib0 type=dpdk \
		"options:dpdk-devargs=\"net_ipoib0,mac=$MAC,$1\"" "options:n_rxq=$2"
	expect_equal "the port's error" "$(vsctl get Interface ib0 error)" '[]'
	wait_for "the link" port_is_up
	ip neighbour flush dev br0
	expect_answers "$(ping -c 10 -i 0.02 -w "$WAIT_SECONDS" -M 'do' -s 1472 192.0.2.2)" 10
	vsctl del-port ib0
}

softib up
start_testpmd echo n2 --vdev net_ipoib -- --forward-mode=icmpecho

ovsdb-tool create conf.db "$UNPACKED/usr/share/openvswitch/vswitch.ovsschema"
start database ovsdb-server conf.db --remote="punix:$LAB/db.sock" --unixctl="$LAB/database.ctl"
# Without --legacy-mem it adds --in-memory, which EAL refuses together with --no-huge.
vsctl --retry --no-wait init -- set Open_vSwitch . other_config:dpdk-init=true \
	other_config:per-port-memory=true \
	'other_config:dpdk-extra="--no-huge --legacy-mem -m 512 --no-pci --no-shconf -d librte_net_ipoib.so"'
start switch softib exec n1 "$UNPACKED/usr/lib/openvswitch-switch-dpdk/ovs-vswitchd-dpdk" \
	--unixctl="$LAB/switch.ctl"

# IPoIB carries no MACs, so all unicast arrives for the port's own. The bridge must have the same.
MAC=02:00:00:00:00:01
vsctl add-br br0 -- set Bridge br0 datapath_type=netdev "other_config:hwaddr=\"$MAC\""
ip address add 192.0.2.1/24 dev br0
ip link set br0 up

ping_over datapath=mlx5 1
ping_over datapath=verbs 2

ovs-appctl -t "$LAB/switch.ctl" exit --cleanup
finish switch
ovs-appctl -t "$LAB/database.ctl" exit
finish database
stop_testpmd echo
softib down
