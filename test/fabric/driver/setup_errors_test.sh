#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Each failure to set up a port names its cause and its cure.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

cat >fabric.ini <<-EOF
	[fabric]
	sm = off
	[node good]
	[node remote]
	numa_node = 31
	[node renamed]
	device = ibp1s0
	[node bare]
	adapter = none
	[node ethernet]
	link_layer = ethernet
	[node locked]
	umad = denied
	[node tight]
	memlock = enforced
	[node narrow]
	mtu = 1024
EOF
echo 'Default=0x7fff : ALL=full;' >plain.conf
echo 'Default=0x7fff,ipoib : ALL=full;' >ipoib.conf
softib up fabric.ini --partitions plain.conf

# says NODE EXTENDED_REGEX EAL_OPTION...: testpmd starts, ends at once, and must have said that.
# The array "limits" may hold a command to run it under.
limits=()
says() {
	local output status=0
	output=$(softib exec "$1" "${limits[@]}" "${TESTPMD[@]}" "${TESTPMD_DRIVER[@]}" "${@:3}" -- \
		--no-mlockall --total-num-mbufs 2048 --disable-link-check 2>&1 </dev/null) || status=$?
	[ "$status" -le 1 ] || fail "testpmd ended with status $status: $output"
	expect_match "testpmd ${*:3} on $1" "$output" "$2"
}

step "no device"
says bare 'this host has no RDMA device.*mlx5_ib' -a mlx5 --vdev net_ipoib
says good 'no RDMA port matches ibdev=mlx5_7' --vdev net_ipoib,ibdev=mlx5_7
says good 'ibdev=mlx5_0,port=1 \(InfiniBand, node GUID 0x' -a mlx5_7 --vdev net_ipoib
says good 'no RDMA port matches ibdev=mlx5_0,port=2' --vdev net_ipoib,ibdev=mlx5_0,port=2
says good 'no RDMA port matches' -b mlx5_0 --vdev net_ipoib

step "an unusable device"
says ethernet 'mlx5_0 port 1 is an Ethernet port. Use it through net_mlx5' -a mlx5 --vdev net_ipoib
says locked 'no access to its umad device.*Permission denied.*/dev/infiniband/umad' --vdev net_ipoib

step "bad devargs"
says good "unknown devarg 'pky'; there are: .*pkey=" --vdev net_ipoib,pky=1
says good "bad devarg pkey='0x18001': expected a partition key" --vdev net_ipoib,pkey=0x18001
says good 'takes no devargs. Move them: --vdev net_ipoib,port=1' -a mlx5,port=1 --vdev net_ipoib
MLX5_QP_SIGNATURE=1 says good 'MLX5_QP_SIGNATURE .* Unset them' --vdev net_ipoib

step "too little locked memory, at each of the steps that need some"
for limit in 65536 262144 1048576 4194304; do
	limits=(setpriv --inh-caps -ipc_lock --bounding-set -ipc_lock prlimit "--memlock=$limit")
	says tight "the locked-memory limit is $limit bytes. Raise it with 'ulimit -l" --vdev net_ipoib
done
says tight 'cannot register memory \(805306368 bytes\)' --vdev net_ipoib
limits=()

step "no subnet manager, then no group: the link comes up unaided once both are mended"
start_testpmd waiting good -a mlx5 --vdev net_ipoib -- --disable-link-check
logged waiting 'link down: no subnet manager has activated mlx5_0 port 1. Start one'
logged waiting 'started with address 00(:[0-9a-f]{2}){19}'
softib sm start
logged waiting 'group ff12:401b:ffff::ffff:ffff does not exist .*0x0600.* Add the ipoib flag'
softib partitions ipoib.conf
logged waiting 'link up'
expect_equal "messages about the group" "$(grep -c 'does not exist' waiting.log)" 1
stop_testpmd waiting

step "a port that cannot join"
says narrow 'refuses to join .*0x0200.* 1024 bytes and 100 Gb/s' --vdev net_ipoib
says good 'is not in partition 0x0123. Add port GUID 0x' --vdev net_ipoib,pkey=0x123
echo 'Default=0x7fff,ipoib : ALL=full; first=0x1,ipoib : ALL=full;' >two.conf
softib partitions two.conf
says good 'is not in partition 0x1f41, .* decimal. .* write pkey=0x8001' --vdev net_ipoib,pkey=8001

step "a device answers to its name, its PCI address and its GUID"
guid=$(softib exec renamed ibstat -p)
pci=$(softib exec renamed cat /sys/class/infiniband/ibp1s0/device/uevent | sed -n 's/^PCI_SLOT_NAME=//p')
says renamed 'link up: .* on ibp1s0 port 1' -a ibp1s0 --vdev net_ipoib
says renamed 'link up: .* on ibp1s0 port 1' --vdev "net_ipoib,ibdev=$pci"
says renamed 'link up: .* on ibp1s0 port 1' --vdev "net_ipoib,ibdev=$guid"

step "an adapter on a NUMA node where EAL has no memory"
says remote 'mlx5_0 is on NUMA node 31, where EAL has no memory' --vdev net_ipoib

step "a subnet manager that has died"
softib sm stop
start_testpmd orphan good --vdev net_ipoib -- --disable-link-check
logged orphan 'link down: no subnet manager answers at LID [0-9]+. Start one'
stop_testpmd orphan
softib down
