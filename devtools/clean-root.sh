#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# clean-root.sh [packages|source]: installs the project in a new, minimal Debian root and tries it
# there: the packages in build/packages, or else a clone of the last commit with `meson install`.
# The packages' root is then booted in QEMU, for the gateway's systemd unit.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=packages.sh
. "$TOP/devtools/packages.sh"

ROOT=$BUILD/clean-root
way=${1:-packages}
[[ $way == @(packages|source) ]] || die "expected 'packages' or 'source', found '$way'"

# inside COMMAND...: its mounts and processes end with it.
inside() {
	# shellcheck disable=SC2016 # the inner shell expands these
	unshare --mount --pid --fork --kill-child sh -ec '
		mount --bind "$0" "$0"
		mount -t proc proc "$0/proc"
		mount --rbind /sys "$0/sys"
		mount --rbind /dev "$0/dev"
		exec chroot "$0" env -i DEBIAN_FRONTEND=noninteractive HOME=/root \
			PATH=/usr/local/bin:/usr/sbin:/usr/bin:/sbin:/bin "$@"' "$ROOT" "$@"
}

install_inside() {
	inside apt-get -qq -o Dpkg::Use-Pty=0 install --no-install-recommends "$@" >>"$ROOT.log"
}

# It gets those of this machine's apt sources that Debian signs.
make_root() {
	local suite sources
	suite=$(sed -n 's/^VERSION_CODENAME=//p' /etc/os-release)
	# shellcheck disable=SC2016 # an apt format
	sources=$(apt-get indextargets --format 'deb $(REPO_URI) $(RELEASE) main' 'Origin: Debian' \
		'Component: main' | sort -u)
	[ -n "$sources" ] || die "apt knows no Debian archive; run 'apt-get update'"
	rm -rf --one-file-system "$ROOT" "$ROOT.log"
	mmdebstrap --quiet --variant=apt --dpkgopt=force-unsafe-io \
		--aptopt='Acquire::Check-Valid-Until "false"' "$suite" "$ROOT" - <<<"$sources"
	printf '#!/bin/sh\nexit 101\n' >"$ROOT/usr/sbin/policy-rc.d"
	chmod +x "$ROOT/usr/sbin/policy-rc.d"
	inside apt-get -qq update
}

# The demo runs before anything else is installed, to show that the dependencies are enough.
install_debs() {
	local debs
	cp "$BUILD"/packages/*.deb "$ROOT/root"
	debs=("$ROOT"/root/{dpdk-ipoib,ipoib-fwd,softib,dpdk-ipoib-demo}_*.deb)
	install_inside "${debs[@]#"$ROOT"}"
	inside ipoib-demo
	debs=("$ROOT"/root/*.deb)
	install_inside "${debs[@]#"$ROOT"}" gcc pkgconf dpdk-dev
	[ -z "$(find "$ROOT"/etc/{systemd,init.d} -name 'ipoib-fwd*' -o -name 'opensm*')" ] ||
		die "installing has enabled a service"
}

install_clone() {
	git -c safe.directory="$TOP" -C "$TOP" bundle create --quiet "$ROOT/root/project.bundle" HEAD
	install_inside git "${BUILD_PACKAGES[@]}" "${LAB_PACKAGES[@]}" iperf3
	inside sh -ec 'cd /root
		git clone --quiet --bare project.bundle project.git
		git clone --quiet file:///root/project.git dpdk-ipoib
		(cd dpdk-ipoib && meson setup build && meson install -C build) >install.log
		rm -rf dpdk-ipoib
		ldconfig
		apt-get -qq download opensm && dpkg-deb -x opensm_*.deb opensm
		cp opensm/usr/sbin/opensm /usr/local/lib/*/softib/'
}

# The guest's modules are for the guest's kernel alone.
make_bootable() {
	local release modules
	release=$(cat "$BUILD/guest/release")
	modules=$ROOT/lib/modules/$release
	install_inside systemd-sysv kmod
	mkdir -p "$modules"
	find "$UNPACKED/lib/modules/$release" -regextype egrep \
		-regex '.*/(ib_core|ib_umad|ib_uverbs|tun|veth)\.ko|.*/modules\.(builtin.*|order)' \
		-exec cp -t "$modules" {} +
	inside depmod "$release"
}

if [ "$way" = packages ]; then
	lintian --allow-root --fail-on error,warning "$BUILD"/packages/*.changes
	make_root
	install_debs
else
	make_root
	install_clone
fi
mkdir -p "$ROOT/root/check/test"
cp -r "$TOP/devtools" "$ROOT/root/check"
cp -r "$TOP/test/package" "$ROOT/root/check/test"
inside /root/check/test/package/installed.sh
if [ "$way" = packages ]; then
	make_bootable
	"$TOP/test/package/service.sh" "$ROOT"
fi
say "The installation from $way works in a clean root, which is left in $ROOT"
