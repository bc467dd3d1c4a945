#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Makes what a Linux guest boots from: build/guest/vmlinux, which is Debian's, and initramfs.
# Nothing here is installed or loaded on this machine.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=packages.sh
. "$TOP/devtools/packages.sh"

IMAGE=$BUILD/guest
SOURCE=$TOP/test/linux
# Debian's own, in the order of loading.
COMMON_MODULES=(virtio_ring virtio virtio_pci_legacy_dev virtio_pci_modern_dev virtio_pci veth)
IPOIB_MODULES=(ib_core ib_cm ib_ipoib)
# A guest with Ethernet cards loads the first list in place of IPoIB's, and one of the others.
CARD_MODULES=(failover net_failover virtio_net)
VFIO_MODULES=(e1000e virtio_console irqbypass vfio vfio_iommu_type1 vfio_virqfd vfio-pci-core vfio-pci
	tun crc32c_generic libcrc32c nfnetlink nf_tables)
SWITCH_MODULES=(llc stp garp mrp 8021q tls bonding)
# Loaded only by a guest that mounts this machine's files.
SHARING_MODULES=(9pnet 9pnet_virtio netfs fscache 9p)
# Busybox has the rest. Its ip and ping know too little, and its shell would prefer them.
PROGRAMS=(sh ip ping socat dnsmasq)

# dependencies PACKAGE EXTENDED_REGEX
dependencies() {
	apt-cache "${APT_OPTIONS[@]}" -o quiet=0 depends "$1" | sed -n 's/^ *Depends: //p' | grep -E "$2"
}

# The names of the packages change with each update of the kernel.
fetch_kernel() {
	local image headers parts
	private_apt "$IMAGE/apt" deb
	image=$(dependencies linux-image-amd64 '^linux-image-') ||
		die "cannot find Debian's kernel; check that apt reaches a Debian archive"
	headers=${image/image/headers}
	mapfile -t parts < <(dependencies "$headers" '^linux-(headers|kbuild)-')
	rm -rf "$IMAGE/apt"
	unpack_packages "$image" "$headers" "${parts[@]}"
	# The makefile names the place where the headers would have been installed.
	sed -i "s|^include /usr/src/|include \$(dir \$(lastword \$(MAKEFILE_LIST)))../|" \
		"$UNPACKED/usr/src/$headers/Makefile"
	echo "${image#linux-image-}" >"$IMAGE/release"
}

# An emulated CPU would spend seconds of each boot on this. The header says where the payload is.
uncompress_kernel() {
	local packed=$UNPACKED/boot/vmlinuz-$release setup_sectors offset
	setup_sectors=$(od -An -tu1 -j $((0x1f1)) -N 1 "$packed")
	offset=$(od -An -tu4 -j $((0x248)) -N 4 "$packed")
	xz -dc --single-stream >"$IMAGE/vmlinux" \
		< <(tail -c +$(((setup_sectors + 1) * 512 + offset + 1)) "$packed")
}

build_module() {
	mkdir -p "$IMAGE/module"
	ln -sf "$SOURCE/protocol.h" "$IMAGE"
	ln -sf "$SOURCE"/module/* "$IMAGE/module"
	make -s -j "$(nproc)" -C "$UNPACKED/usr/src/linux-headers-$release" M="$IMAGE/module" W=1 \
		CONFIG_DEBUG_INFO_BTF_MODULES= modules >&2
}

# add_program ROOT NAME: copies it, and the libraries that it needs.
add_program() {
	local path
	path=$(command -v "$2") || die "the guest needs $2, which is missing here"
	cp "$path" "$1/usr/bin"
	ldd "$path" | grep -o '/[^ ]*' | xargs cp --parents --dereference --target-directory "$1"
}

# add_modules FOLDER NAME...: numbers them, so that a sorted list is in the order of loading.
add_modules() {
	local name order=10
	mkdir -p "$1"
	for name in "${@:2}"; do
		cp "$(find "$UNPACKED/lib/modules/$release" -name "$name.ko")" "$1/$((order++))-$name.ko"
	done
}

build_initramfs() {
	local root=$IMAGE/root name
	rm -rf "$root"
	mkdir -p "$root"/{bin,dev,etc,host,proc,run,sys,tmp,usr/bin}
	# dnsmasq insists on this user.
	echo 'nobody:x:65534:65534::/:' >"$root/etc/passwd"
	install "$SOURCE/init.sh" "$root/init"
	install "$SOURCE/commands.sh" "$root/commands"
	cp "$UNPACKED/bin/busybox" "$root/bin"
	for name in "${PROGRAMS[@]}"; do
		add_program "$root" "$name"
	done
	add_modules "$root/modules" "${IPOIB_MODULES[@]}"
	add_modules "$root/modules/common" "${COMMON_MODULES[@]}"
	add_modules "$root/modules/cards" "${CARD_MODULES[@]}"
	add_modules "$root/modules/vfio" "${VFIO_MODULES[@]}"
	add_modules "$root/modules/switch" "${SWITCH_MODULES[@]}"
	add_modules "$root/modules/sharing" "${SHARING_MODULES[@]}"
	strip --strip-debug -o "$root/modules/99-remote_hca.ko" "$IMAGE/module/remote_hca.ko"
	(cd "$root" && find . | "$UNPACKED/bin/busybox" cpio -o -H newc -R 0:0) >"$IMAGE/initramfs.new"
	mv "$IMAGE/initramfs.new" "$IMAGE/initramfs"
	rm -rf "$root"
}

is_current() {
	[ -e "$IMAGE/initramfs" ] && [ -z "$(find "$0" "$IMAGE/release" \
		"$SOURCE"/{init.sh,commands.sh,protocol.h,module} -newer "$IMAGE/initramfs")" ]
}

[ "$(uname -m)" = x86_64 ] || die "the Linux guest borrows this machine's programs, so it needs x86-64"
exec 8<"$0"
take_turn 8
install_packages "${GUEST_PACKAGES[@]}"
unpack_packages "${GUEST_UNPACKED_PACKAGES[@]}"
[ -s "$IMAGE/release" ] || fetch_kernel
! is_current || exit 0
release=$(cat "$IMAGE/release")
say "Building the Linux guest, on kernel $release"
uncompress_kernel
build_module
build_initramfs
