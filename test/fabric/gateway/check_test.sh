#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# What would keep a gateway from starting, or lose its packets, fails --check --strict with its line.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

CARD=0000:3b:00.0

# write DEVARGS [LINE...]: one.ini, with the device on line 2 and those lines from line 4.
write() {
	printf '%s\n' '[interface eth0]' "device = $1" 'address = 192.0.2.1/24' "${@:2}" >one.ini
}

# check [EAL_OPTION...]
check() {
	ipoib-fwd "$@" -- --config one.ini --check --strict
}

# faulty EXTENDED_REGEX DEVARGS [LINE...]
faulty() {
	write "${@:2}"
	expect_failure "^FAULT +$1" check --no-huge
}

# passes EXTENDED_REGEX [EAL_OPTION...]
passes() {
	local report
	report=$(check "${@:2}") || fail "--check --strict fails:"$'\n'"$report"
	expect_match check "$report" "$1"
}

add_host h1 192.0.2.2/24

step "devices"
faulty "eth0: DPDK has no driver for 'ens1f0'.*\(line 2\)" ens1f0
faulty "eth0: h1 is the kernel's name.*net_pcap0,iface=h1.*\(line 2\)" h1
faulty "eth0: .*'device = net_ipoib0,pkey=0x8001' \(line 2\)" ib0.8001
faulty "eth0: the kernel has no interface 'absent'.*\(line 2\)" net_pcap0,iface=absent
faulty 'eth0: DPDK makes no port .*\(line 2\)' net_af_packet0,iface=h1,qpairs=0
faulty 'eth0: net_af_packet0 refuses mtu = 9000 \(line 4\)' net_af_packet0,iface=h1 'mtu = 9000'
faulty 'eth0: h1 has an MTU of 1500.*\(line 2\)' eth_pcap0,iface=h1 'mtu = 9000'
faulty 'eth0: net_af_packet0 has at most 1 receive queue, not 2' net_af_packet0,iface=h1 'queues = 2'
faulty 'eth0: lcore 9 .*\(line 4\)' net_null0 'lcores = 9'
faulty 'eth0: net_bonding0 has no members' net_bonding0
faulty "eth0: .*'absent'.*\(line 5\)" net_bonding0 'member = net_null0' 'member = net_pcap0,iface=absent'
faulty 'eth0: net_ipoib0 is also in the EAL options' net_ipoib0 '[eal]' 'options = --vdev net_ipoib0'
write net_tap0,iface=tap0
passes '^ok +eth0: net_tap0 opens' --no-huge
links=$(ip -json link | jq -c 'map(.ifname)')
expect_equal "the kernel's interfaces" "$links" '["lo","h1"]'

step "EAL options, sockets and host interfaces"
faulty 'EAL options: .*lcore 999.*\(line 6\)' net_null0 '[eal]' 'options = -n 4' 'options = -l 999'
faulty 'EAL options: .*\(line 5\)' net_null0 '[eal]' 'options = --bogus'
faulty "EAL options: .*'stray' \(line 5\)" net_null0 '[eal]' 'options = stray'
faulty "EAL options: .*no driver for 'net_bogus0'.*\(line 5\)" net_null0 '[eal]' 'options = --vdev=net_bogus0'
faulty "metrics: 192.0.2.1 is the gateway's own .*\(line 5\)" net_null0 '[metrics]' 'listen = 192.0.2.1:9464'
faulty 'host interfaces: .*h1 already.*\(line 4\)' net_null0 'host_interface = h1'
write net_null0 '[metrics]' 'listen = localhost:9464' '[eal]' 'options = --no-huge'
expect_failure '^FAULT +control socket: cannot make' \
	ipoib-fwd --config one.ini --check --strict --socket absent/one.sock
start_gateway one
expect_failure '^FAULT +metrics: .*in use.*line 5' check
report=$(ipoib-fwd --config one.ini --check --strict --socket one.sock)
expect_match "beside the gateway itself" "$report" '^note +metrics: '
stop_gateway one

step "memory follows the lcores and the MTU"
write net_null0 'mtu = 9000' '[eal]' "options = --no-huge --lcores $(lab_lcores 16)"
expect_failure '^FAULT +memory: .* 256 MiB, and about [0-9]+ are needed' check -m 256
start_gateway one
stop_gateway one
write net_af_packet0,iface=h1,qpairs=16
expect_failure '^FAULT +memory: ' check --no-huge -m 128

# The rest runs on a made-up machine, with one card on the second of two NUMA nodes.
for folder in /sys/bus/pci/devices /sys/kernel/mm /sys/devices/system/node; do
	mount -t tmpfs made-up $folder
done
card=/sys/bus/pci/devices/$CARD

# free_mib NODE_0 NODE_1
free_mib() {
	local folder pages=($((($1 + $2) / 2)) $(($1 / 2)) $(($2 / 2)))
	for folder in /sys/kernel/mm /sys/devices/system/node/node{0,1}; do
		mkdir -p "$folder/hugepages/hugepages-2048kB"
		echo "${pages[0]}" >"$folder/hugepages/hugepages-2048kB/free_hugepages"
		pages=("${pages[@]:1}")
	done
}

# bind_card VENDOR DRIVER
bind_card() {
	echo "$1" >$card/vendor
	ln -sfn "../../drivers/$2" $card/driver
}

# reports EXTENDED_REGEX [EAL_OPTION...]: whatever the memory limit of this user is.
reports() {
	expect_match check "$(ipoib-fwd "${@:2}" -- --config one.ini --check)" "$1"
}

step "a PCI card and its kernel driver"
faulty "eth0: this machine has no network card at $CARD.*\(line 2\)" $CARD
mkdir $card
echo 0x020000 >$card/class
echo 1 >$card/numa_node
free_mib 1024 1024
reports "^FAULT +eth0: $CARD is bound to no driver.*--bind vfio-pci $CARD"
bind_card 0x8086 ice
reports "^FAULT +eth0: $CARD is bound to ice.*--bind vfio-pci $CARD.*\(line 2\)"
bind_card 0x8086 uio_pci_generic
reports "^ok +eth0: $CARD is bound to uio_pci_generic"
reports '^FAULT +eth0: .*needs hugepages' --no-huge
reports '^FAULT +eth0: .*Remove --no-pci' --no-pci
bind_card 0x8086 vfio-pci
ln -s ../../../kernel/iommu_groups/77777 $card/iommu_group
reports '^FAULT +eth0: .*cannot open /dev/vfio/77777'
bind_card 0x15b3 vfio-pci
reports "^FAULT +eth0: .*--bind mlx5_core $CARD"
bind_card 0x15b3 mlx5_core
reports '^ok +eth0: .*mlx5_core, which it must keep'
mkdir -p $card/infiniband/mlx5_0/ports/1
echo InfiniBand >$card/infiniband/mlx5_0/ports/1/link_layer
reports "^FAULT +eth0: .*'device = net_ipoib0,ibdev=$CARD'"

step "hugepages"
reports '^ok +hugepages: 2048 MiB are free'
reports '^FAULT +hugepages: NUMA node 0 .*ask for 1500' --socket-mem 1500,0
reports '^FAULT +memory: .*either -m or' -m 500 --socket-mem 250,250
reports '^FAULT +hugepages: .*need a hugetlbfs' --file-prefix lab --huge-dir "$LAB"
free_mib 500 0
reports '^FAULT +hugepages: NUMA node 1 has 0 MiB free'
write $CARD 'mtu = 9000'
reports '^FAULT +hugepages: 500 MiB are free' --lcores "$(lab_lcores 16)"
