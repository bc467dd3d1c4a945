#!/usr/bin/sh
# SPDX-License-Identifier: BSD-3-Clause
# The guest's first process. It goes on to take commands. Kernel parameters:
#   cards=vfio|switch     takes virtio's network devices for Ethernet cards, and not for an
#                         InfiniBand adapter, and loads that folder of modules too
#   share=ro|rw           mounts the folder that QEMU shares at /host
#   shared_init=PROGRAM   makes that the root, and starts PROGRAM there instead
set -eu

/bin/busybox --install -s /bin
export PATH=/usr/bin:/bin
mount -t devtmpfs dev /dev
mount -t proc proc /proc
mount -t sysfs sys /sys

load_modules() {
	for module in "/modules/$1"/*.ko; do
		insmod "$module"
	done
}

load_modules common
if [ -n "${cards:-}" ]; then
	load_modules cards
	load_modules "$cards"
else
	load_modules .
fi
ip link set lo up

if [ -n "${share:-}" ]; then
	load_modules sharing
	mount -t 9p -o "$share,trans=virtio,cache=loose,msize=512000" host /host
fi
[ -z "${shared_init:-}" ] || exec switch_root /host "$shared_init"
exec /commands
