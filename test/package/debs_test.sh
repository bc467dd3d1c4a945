#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Makes the Debian packages, unpacks them away from the checkout, and tries them with the build
# out of sight. `./dev clean-root` installs them for real.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"

# In this lab's mounts only. The labs inside it hide /run, and EAL loads no driver from below /tmp,
# where the checkout may be.
ROOT=/srv
[[ $TOP != /srv/* ]] || ROOT=/opt

field() {
	dpkg-deb -f "$LAB/debs/$1"_*.deb "$2"
}

"$TOP/devtools/package.sh" debs

step "the packages are tied to this DPDK, and bring no running service"
# shellcheck disable=SC2016 # a dpkg format
dpdk=$(dpkg-query -W -f '${Version}' libdpdk-dev | sed 's/[+.]/\\&/g')
expect_match "the driver's dependencies" "$(field dpdk-ipoib Depends)" "librte-ethdev[0-9]+ \(= $dpdk\)"
expect_match "the header's dependencies" "$(field libdpdk-ipoib-dev Depends)" "libdpdk-dev \(= $dpdk\)"
expect_match "the gateway's dependencies" "$(field ipoib-fwd Depends)" 'dpdk-ipoib \(= '
! grep -w opensm <<<"$(field softib Depends; field softib Recommends)" || fail "softib pulls in opensm"
dpkg-deb -e debs/ipoib-fwd_*.deb scripts
! grep -E 'deb-systemd-invoke .*start|systemctl .*(start|enable)' scripts/postinst ||
	fail "installing starts the gateway"

mkdir tools
cp "$(command -v iperf3)" tools
mount -t tmpfs -o mode=755 installed "$BUILD"
mount -t tmpfs -o mode=755 installed "$ROOT"
mkdir "$BUILD/tmp"
cp -r tools "$BUILD"
for package in debs/*.deb; do
	dpkg-deb -x "$package" "$ROOT"
done

# What dpkg's paths and ldconfig would do.
libraries=$(dirname "$ROOT"/usr/lib/*/librte_net_ipoib.so)
pmds=$(echo "$libraries"/dpdk/pmds-*)
expect_equal "the link for EAL" "$(readlink -f "$pmds/librte_net_ipoib.so")" "$libraries/librte_net_ipoib.so"
find "${pmds#"$ROOT"}" -mindepth 1 ! -name 'librte_net_ipoib*' -exec cp -d -t "$pmds" {} +
ln -sf "$libraries/librte_net_ipoib.so" "$pmds"
mount --bind "$pmds" "${pmds#"$ROOT"}"
sed -i "s|^prefix=/usr$|prefix=$ROOT/usr|" "$libraries/pkgconfig/libdpdk-ipoib.pc"
export PATH=$ROOT/usr/bin:$BUILD/tools:/usr/bin:/usr/sbin:/bin:/sbin TMPDIR=$BUILD/tmp \
	PKG_CONFIG_PATH=$libraries/pkgconfig
expect_match "the gateway's driver" "$(LD_LIBRARY_PATH='' ldd "$ROOT/usr/bin/ipoib-fwd")" "ipoib.so => $ROOT"
LD_LIBRARY_PATH=$libraries "$TOP/test/package/installed.sh"
