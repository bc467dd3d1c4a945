#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# package.sh DESTINATION: makes Debian packages of what is built, and removes older ones there.
# shellcheck disable=SC2016 # dpkg's formats look like the shell's
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

destination=$(realpath -m "$1")
work=$(mktemp -d)
trap 'rm -rf "$work"' EXIT
debian=$work/dpdk-ipoib/debian
stage=$work/dpdk-ipoib/stage
umask 022

dpdk_version=$(dpkg-query -W -f '${Version}' libdpdk-dev 2>/dev/null) ||
	die "packages need Debian's libdpdk-dev; elsewhere, use 'meson install'"
# DPDK's version is part of ours, so that a rebuild for a newer one is an upgrade.
version=$(project_version)+dpdk${dpdk_version//[-+:]/.}

# dpdk_packages SUFFIX NAME...: a list of dependencies on those libraries of DPDK.
dpdk_packages() {
	local name package
	for name in "${@:2}"; do
		package=$(dpkg-query -W -f '${Depends}' libdpdk-dev | grep -Eo "librte-$name-?[0-9]+ ") ||
			die "libdpdk-dev does not depend on librte-$name"
		printf '%s%s, ' "$package" "$1"
	done
}

# The build keeps its prefix, and the packages have /usr.
stage_files() {
	local prefix plugin root=$work/root
	prefix=$(sed -n 's/^prefix=//p' "$BUILD/meson-private/libdpdk-ipoib.pc")
	meson install -C "$BUILD" --no-rebuild --quiet --destdir "$root"
	plugin=$(find "$root" -path '*/pmds-*' -name librte_net_ipoib.so -printf '%P' -delete)
	[ -n "$plugin" ] || die "packages need a build with the option autoload"
	mkdir "$stage"
	mv "$root$prefix" "$stage/usr"
	sed -i 's|^prefix=.*|prefix=/usr|' "$stage"/usr/lib/*/pkgconfig/*.pc
	echo "${plugin%/dpdk/*}/librte_net_ipoib.so $plugin" >"$debian/dpdk-ipoib.links"
	# Releases differ on where units go, and debhelper knows.
	mv "$stage/usr/lib/systemd/system/ipoib-fwd.service" "$debian"
}

stage_opensm() {
	local unpacked installed
	unpacked=$(zcat "$UNPACKED/usr/share/doc/opensm/changelog.Debian.gz" | dpkg-parsechangelog -l- -SVersion)
	installed=$(dpkg-query -W -f '${source:Version}' libopensm9)
	[ "$unpacked" = "$installed" ] || die "opensm $unpacked does not match libopensm9 $installed;" \
		"upgrade that, and remove $UNPACKED/.opensm"
	cp "$UNPACKED/usr/sbin/opensm" "$stage"/usr/lib/*/softib/
	{
		cat "$TOP/LICENSE"
		printf '\nThe program opensm is taken from the Debian package of that name:\n\n'
		cat "$UNPACKED/usr/share/doc/opensm/copyright"
	} >"$debian/softib.copyright"
}

write_metadata() {
	local driver ports demo
	driver=$(dpdk_packages "(= $dpdk_version)" eal ethdev mbuf mempool bus-vdev mempool-ring)
	ports=$(dpdk_packages '' net-mlx5 net-af-packet)
	demo=$(dpdk_packages '' net-af-packet)
	cp "$TOP/LICENSE" "$debian/copyright"
	cat >"$debian/changelog" <<-EOF
		dpdk-ipoib ($version) unstable; urgency=medium

		  * Built for DPDK $dpdk_version.

		 -- $(sed -n 's/^Maintainer: //p' "$debian/control")  $(date -R ${SOURCE_DATE_EPOCH:+-d "@$SOURCE_DATE_EPOCH"})
	EOF
	cat >"$debian/substvars" <<-EOF
		dpdk:Version?=$dpdk_version
		dpdk:Driver?=$driver
		dpdk:Ports?=$ports
		dpdk:Demo?=$demo
		$(dpkg-query -W -f 'opensm:Depends?=${Package} (= ${Version})\nopensm:Source?=opensm (= ${source:Version})' libopensm9)
	EOF
}

mkdir -p "$debian" "$destination"
cp "$TOP"/devtools/debian/* "$debian"
stage_files
stage_opensm
write_metadata
(cd "$debian/.." && DEB_BUILD_OPTIONS=parallel=$(nproc) dpkg-buildpackage -b -nc -d -uc) >"$work/log" 2>&1 ||
	die "packaging failed:"$'\n'"$(tail -n 30 "$work/log")"
rm -f "$destination"/*+dpdk*_*.{deb,buildinfo,changes}
mv "$work"/*.{deb,buildinfo,changes} "$destination"
printf '%s\n' "$destination"/*.deb
