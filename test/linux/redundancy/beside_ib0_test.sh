#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Linux's own ib0 claims no address of a twin. A gateway in the guest makes the twin. Its port is a
# dummy, so whatever the fabric hears of that address comes from ib0.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=../../lib/plugins.sh
. "$TOP/test/lib/plugins.sh"

TWIN=192.0.2.200
GATEWAY=(chroot /host /usr/bin/env "PATH=$PATH" "LD_LIBRARY_PATH=$LD_LIBRARY_PATH" XDG_RUNTIME_DIR=/tmp
	ipoib-fwd --config "$LAB/inside.ini" --socket /tmp/inside.sock)

load_modules() {
	local module
	for module; do
		guest linux insmod "/host$(find "$UNPACKED/lib/modules/$(<"$BUILD/guest/release")" -name "$module.ko")"
	done
}

keep_few_plugins net_null
softib up
cat >inside.ini <<-EOF
	[eal]
	options = --no-huge -m 64 --no-telemetry
	[interface dummy]
	device = net_null0,no-rx=1
	address = $TWIN/24
	host_interface = twin
EOF
cat >gw.ini <<-EOF
	[eal]
	options = --no-huge --lcores $(lab_lcores 1)
	[interface ib0]
	device = net_ipoib0,ibdev=mlx5_0
	address = 192.0.2.1/24
EOF
start linux-bridge softib exec n4 "$BUILD/test/linux/guest_bridge" "$LAB/linux.hca"
logged linux-bridge 'waiting for the guest'
boot_sharing linux 0 '' -device virtio-net-pci,netdev=hca,disable-legacy=on,romfile= \
	-netdev "stream,id=hca,server=off,addr.type=unix,addr.path=$LAB/linux.hca"
guest linux mount --bind /tmp /host/tmp
guest_link_up linux ib0 $CLIENT4/24
load_modules tun
start_gateway gw softib exec n1

step "without nftables, --check asks for the sysctls"
expect_match --check "$(guest linux "${GATEWAY[@]}" --check)" '^FAULT  host interfaces: .*arp_ignore to 1'

load_modules crc32c_generic libcrc32c nfnetlink nf_tables
spawn linux inside "${GATEWAY[@]}"
WAIT_SECONDS=$GUEST_SECONDS shows '^ipoib-fwd: ready' linux cat inside.log

step "ib0 asks from its own address, for a packet from the twin's"
guest linux sh -c "echo | socat -u - UDP:192.0.2.1:9,bind=$TWIN,so-bindtodevice=ib0"
neighbor_is gw $CLIENT4 '.gid != null'
ctl gw --json neighbors | jq -e "all(.neighbors[]; .address != \"$TWIN\" or .gid == null)"

step "it answers for the machine's other addresses, and not for the twin's"
guest linux ip address add 192.0.2.201/32 dev lo
ctl gw resolve 192.0.2.201
expect_failure 'no ARP answer' ctl gw resolve $TWIN

stop_gateway gw
stop_guest linux
softib down
