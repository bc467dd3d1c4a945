# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Source lab.sh first.

# keep_few_plugins [DRIVER...]
# EAL loads all of DPDK's drivers, which takes much of a short run under valgrind or QEMU. This
# hides, in the lab alone, all but what a host with mlx5 adapters would use, and those named.
# shellcheck disable=SC2120 # most callers name none
keep_few_plugins() {
	local folder driver
	folder=$(echo "$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
	mkdir "$LAB/plugins"
	cp -d "$folder"/librte_{bus_{auxiliary,pci,vdev},mempool_ring,{common,net}_mlx5,net_bond}.so* \
		"$LAB/plugins"
	for driver; do
		cp -d "$folder/librte_$driver".so* "$LAB/plugins"
	done
	mount --bind "$LAB/plugins" "$folder"
}
