# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Linux guests in a lab, on the image from guest-image.sh. Source lab.sh first.

# Software emulation on a busy machine needs far longer than anything else in a lab.
GUEST_SECONDS=120

# start_qemu NAME KERNEL_PARAMETERS QEMU_OPTION...
start_qemu() {
	local image=$BUILD/guest
	[ -e "$image/initramfs" ] || fail "there is no guest image; './dev test linux' builds it"
	mkfifo "$LAB/$1".{in,out}
	# On a busy machine, the kernel's test of its timer can fail, and it then panics.
	start "$1" qemu-system-x86_64 -accel tcg -nodefaults -display none -no-reboot \
		-kernel "$image/vmlinux" -initrd "$image/initramfs" \
		-append "console=ttyS0 quiet panic=-1 mitigations=off cryptomgr.notests no_timer_check $2" \
		-serial stdio -serial "pipe:$LAB/$1" "${@:3}"
}

# boot_guest NAME NODE: starts a guest on that node's adapter, and does not wait for it.
boot_guest() {
	start "$1-bridge" softib exec "$2" "$BUILD/test/linux/guest_bridge" "$LAB/$1.hca"
	logged "$1-bridge" 'waiting for the guest'
	boot_on_bridge "$1"
}

# boot_on_bridge NAME: the same, once something listens at NAME.hca that leads to a bridge.
boot_on_bridge() {
	start_qemu "$1" '' -m 256 \
		-netdev "stream,id=hca,server=off,addr.type=unix,addr.path=$LAB/$1.hca" \
		-device virtio-net-pci,netdev=hca,disable-legacy=on,romfile=
}

# boot_sharing NAME HUGEPAGES KERNEL_PARAMETERS QEMU_OPTION...: returns once that guest takes
# commands. It has so many pages of 2 MiB and no adapter, and sees this machine's files read-only.
boot_sharing() {
	# DPDK needs SSE 4.2.
	start_qemu "$1" "hugepages=$2 share=ro $3" -m $((512 + 2 * $2)) -cpu Nehalem \
		-virtfs local,path=/,mount_tag=host,security_model=none,readonly=on,multidevs=remap "${@:4}"
	await_guest "$1"
	guest "$1" sh -ec 'mkdir /dev/hugepages; mount -t hugetlbfs huge /dev/hugepages'
	# shellcheck disable=SC2016 # for the guest's shell
	guest "$1" sh -ec 'for place in dev proc sys; do mount --rbind /$place /host/$place; done'
}

# shared NAME COMMAND...: runs one of this machine's programs in a guest from boot_sharing.
# Busybox would take a bare "env", and what that runs, for its own.
shared() {
	guest "$1" chroot /host /usr/bin/env "PATH=$PATH" "LD_LIBRARY_PATH=$LD_LIBRARY_PATH" "${@:2}"
}

# run_with_hugepages COMMAND...: runs it in a guest of its own, which has 256 MiB of them.
run_with_hugepages() {
	local status=0
	boot_sharing huge 128 ''
	shared huge "$@" || status=$?
	power_off huge
	return "$status"
}

# boot_systemd NAME ROOT: boots that Debian root, and writes to it. The guest has 512 MiB of
# hugepages and no adapter.
boot_systemd() {
	install "$TOP/test/linux/commands.sh" "$2/commands"
	start_qemu "$1" 'hugepages=256 share=rw shared_init=/lib/systemd/systemd systemd.run=/commands' \
		-m 1536 -cpu Nehalem -virtfs "local,path=$2,mount_tag=host,security_model=none"
	await_guest "$1"
}

# await_guest NAME: returns once it takes commands.
await_guest() {
	read -r -t "$GUEST_SECONDS" <>"$LAB/$1.out" || fail "the guest $1 did not boot"
}

# guest NAME COMMAND...: runs COMMAND there, and passes on its output and its exit status.
# A guest runs one command at a time.
guest() {
	local name=$1 line='exec' word
	shift
	for word; do
		line+=" '${word//\'/\'\\\'\'}'"
	done
	# A command must be one line. The last character of the guest's IFS is a newline.
	line=${line//$'\n'/\'\"\$\{IFS#??\}\"\'}
	# Opened for reading too, so that it cannot block if QEMU has ended.
	printf '%s\n' "$line" 3<>"$LAB/$name.in" >&3
	while IFS= read -r -t "$GUEST_SECONDS" line; do
		[[ $line != 'guest-exit-status '* ]] || return "${line#* }"
		printf '%s\n' "$line"
	done <>"$LAB/$name.out"
	echo "the guest $name did not finish '$*' in $GUEST_SECONDS s" >&2
	return 255
}

# guest_link_up NAME INTERFACE [ADDRESS/LENGTH...]: returns once it has joined its broadcast group.
guest_link_up() {
	local address
	for address in "${@:3}"; do
		guest "$1" ip address add "$address" dev "$2"
	done
	guest "$1" ip link set "$2" up
	wait_for "a carrier on $2 of $1" guest "$1" grep -x up "/sys/class/net/$2/operstate"
}

# stop_guest NAME: it must give back all that it took from the adapter, with a clean kernel log.
stop_guest() {
	guest "$1" rmmod remote_hca
	expect_quiet_kernel "$1"
	power_off "$1"
	finish "$1-bridge"
}

# expect_quiet_kernel NAME: a DMA fault is a card's access to memory that it was not given. QEMU's
# vmxnet3 reads at address 0 of its own accord.
expect_quiet_kernel() {
	guest "$1" sh -ec "dmesg >/run/dmesg; ! grep -E 'WARNING:|BUG:|Call Trace|timing out|fault addr 0x[^0]' /run/dmesg" ||
		fail "the kernel of $1 complains"
}

power_off() {
	echo 'poweroff -f' 3<>"$LAB/$1.in" >&3
	finish "$1"
	rm "$LAB/$1".{in,out}
}
