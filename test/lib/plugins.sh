# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Source lab.sh first.

# EAL loads all of DPDK's drivers, which takes much of a short run under valgrind or QEMU. This
# hides, in the lab alone, all but what a host with mlx5 adapters would use.
keep_few_plugins() {
	local folder
	folder=$(echo "$(pkg-config --variable=libdir libdpdk)"/dpdk/pmds-*)
	mkdir "$LAB/plugins"
	cp -d "$folder"/librte_{bus_{auxiliary,pci,vdev},mempool_ring,{common,net}_mlx5,net_bond}.so* \
		"$LAB/plugins"
	mount --bind "$LAB/plugins" "$folder"
}
