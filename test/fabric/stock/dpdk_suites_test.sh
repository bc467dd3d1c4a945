#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# DPDK's own unit tests run on the port, and its own tool finds the driver.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

# run_suite NAME MIB DEVARGS: leaves its output in $output.
run_suite() {
	step "$1 with $3"
	start suite env "DPDK_TEST=$1" softib exec slow dpdk-test --no-huge -m "$2" --no-pci --no-shconf \
		--lcores "$(lab_lcores 2)" -d librte_net_ipoib.so --log-level pmd.net.ipoib:info \
		-a mlx5 --vdev "net_ipoib,$3"
	finish suite
	output=$(cat suite.log)
	expect_match "$1" "$output" 'Test OK'
}

step "dpdk-pmdinfo.py lists the driver, with its devargs and kernel modules"
info=$(/usr/bin/python3 "$UNPACKED/usr/bin/dpdk-pmdinfo.py" "$BUILD/drivers/librte_net_ipoib.so")
jq -e 'any(.name == "net_ipoib" and (.params | contains("pkey=")) and (.kmod | contains("ib_umad")))' \
	<<<"$info" || fail "dpdk-pmdinfo.py printed: $info"

# pmd_perf_autotest loops as many packets as the link would carry in two seconds.
printf '[node slow]\nspeed = SDR\nwidth = 1x\n' >fabric.ini
echo 'Default=0x7fff, ipoib, rate=2 : ALL=full;' >partitions.conf
softib up fabric.ini --partitions partitions.conf

for datapath in mlx5 verbs; do
	run_suite pmd_perf_autotest 512 "datapath=$datapath"
	expect_match "the packets that came back" "$output" '^[0-9]{7,} packet, '

	run_suite event_eth_rx_adapter_autotest 3072 "datapath=$datapath"
	expect_match "the port that it ran on" "$output" 'net_ipoib.*link up'
	expect_match "failed cases" "$output" 'Tests Failed : +0$'
done

run_suite devargs_autotest 256 datapath=auto
run_suite vdev_autotest 256 datapath=auto
softib down
