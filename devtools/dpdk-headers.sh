#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# dpdk-headers.sh DESTINATION [DPDK_SOURCE_TREE]
# Distributions leave the driver headers out of libdpdk-dev. They carry no ABI promise, so they
# must come from the very version that is installed: its source package, or a tree that matches.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

HEADERS=(lib/eal/include/bus_driver.h lib/eal/include/dev_driver.h lib/ethdev/ethdev_driver.h
	lib/ethdev/ethdev_vdev.h drivers/bus/vdev/bus_vdev_driver.h)
destination=$1
tree=${2:-}
version=$(pkg-config --modversion libdpdk)
cure="unpack the source of DPDK $version and run 'meson setup -Ddpdk_source=DIR build'"

[ "$(cat "$destination/VERSION" 2>/dev/null)" != "$version" ] || exit 0

if [ -z "$tree" ]; then
	tree=$(mktemp -d)
	trap 'rm -rf "$tree"' EXIT
	download_dpdk_source "$tree" || die "DPDK's driver headers are missing; $cure"
	cd "$tree"
	tar -xf dpdk_*.orig.tar.xz --strip-components=1 --wildcards --no-wildcards-match-slash \
		'*/VERSION' "${HEADERS[@]/#/*/}"
fi

found=$(cat "$tree/VERSION" 2>/dev/null) || die "$tree is not a DPDK source tree; $cure"
[ "$found" = "$version" ] || die "$tree holds DPDK $found, but $version is installed; $cure"
mkdir -p "$destination"
cp "${HEADERS[@]/#/$tree/}" "$tree/VERSION" "$destination"
