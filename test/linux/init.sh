#!/usr/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The guest's first process. It goes on to take commands, or with the kernel parameter
# shared_init=PROGRAM to start that in the root that QEMU shares.
set -eu

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys
for module in /modules/*.ko; do
	insmod "$module"
done
ip link set lo up

[ -n "${shared_init:-}" ] || exec /commands
for module in /modules/sharing/*; do
	insmod "$module"
done
mount -t 9p -o trans=virtio,cache=loose,msize=512000 host /host
exec switch_root /host "$shared_init"
