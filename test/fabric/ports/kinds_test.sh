#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The driver picks its port by what the port can do, on nodes with several adapters.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# comes_up NODE DEVICE EAL_OPTION...
comes_up() {
	says "$1" "link up: .* on $2 port 1" "${@:3}"
}

cat >fabric.ini <<-EOF
	[node one]
	link_layer = ethernet
	[node one-b]
	host = one
	[node two]
	[node two-b]
	host = two
	link_layer = ethernet
	[node renamed]
	device = ibp59s0
	[node renamed-b]
	host = renamed
	device = ibp60s0
EOF
softib up fabric.ini

step "the InfiniBand port is found, before or after an Ethernet one"
expect_match "the list" "$(softib exec one ibv_devinfo | grep link_layer | xargs)" \
	'Ethernet .* InfiniBand'
comes_up one mlx5_1 --vdev net_ipoib
comes_up one mlx5_1 -a mlx5 --vdev net_ipoib
comes_up two mlx5_0 -a mlx5 --vdev net_ipoib

step "asking for the other points to net_mlx5"
says one 'mlx5_0 port 1 is an Ethernet port.*net_mlx5' --vdev net_ipoib,ibdev=mlx5_0
says two 'mlx5_1 port 1 is an Ethernet port.*net_mlx5' --vdev net_ipoib,ibdev=0000:3c:00.0

step "of two renamed devices the first is taken, or the one with that name, PCI address or GUID"
comes_up renamed ibp59s0 -a mlx5 --vdev net_ipoib
while read -r node device pci; do
	for name in "$device" "$pci" "$(status ".nodes[\"$node\"].guid")"; do
		comes_up renamed "$device" -a mlx5 --vdev "net_ipoib,ibdev=$name"
	done
done <<-EOF
	renamed ibp59s0 0000:3b:00.0
	renamed-b ibp60s0 0000:3c:00.0
EOF
