#!/usr/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The guest's first process. It goes on to take commands. Kernel parameters:
#   share=ro|rw           mounts the folder that QEMU shares at /host
#   shared_init=PROGRAM   makes that the root, and starts PROGRAM there instead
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

if [ -n "${share:-}" ]; then
	for module in /modules/sharing/*; do
		insmod "$module"
	done
	mount -t 9p -o "$share,trans=virtio,cache=loose,msize=512000" host /host
fi
[ -z "${shared_init:-}" ] || exec switch_root /host "$shared_init"
exec /commands
