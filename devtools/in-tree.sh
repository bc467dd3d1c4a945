#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# in-tree.sh [DPDK_SOURCE_TREE]: builds the driver's folder as part of DPDK, and runs the example
# on the result. The tree is copied first. By default it is the source of the installed DPDK.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

source_tree=${1:-}
if [ -z "$source_tree" ]; then
	version=$(pkg-config --modversion libdpdk)
elif [ -f "$source_tree/drivers/net/meson.build" ]; then
	version=$(cat "$source_tree/VERSION")
else
	die "$source_tree is not a DPDK source tree; expected one with drivers/net/meson.build"
fi
tree=$BUILD/in-tree/$version
output=$tree/build

copy_tree() {
	rm -rf "$tree.new"
	mkdir -p "$tree.new"
	if [ -n "$source_tree" ]; then
		tar -C "$source_tree" --exclude=./.git --exclude=./build -c . | tar -C "$tree.new" -x
	else
		download_dpdk_source "$tree.new/download" || die "name a DPDK source tree instead"
		dpkg-source -q --no-copy -x "$tree.new"/download/*.dsc "$tree.new/unpacked" >&2
		mv "$tree.new/unpacked" "$tree"
		rm -rf "$tree.new"
	fi
	[ -d "$tree" ] || mv "$tree.new" "$tree"
}

# All that a DPDK tree needs: the folder, and its name in a list.
add_driver() {
	rm -rf "$tree/drivers/net/ipoib"
	cp -r --preserve=timestamps "$TOP/drivers/net/ipoib" "$tree/drivers/net"
	grep -q "'ipoib'" "$tree/drivers/net/meson.build" ||
		sed -i "/^drivers = \[/a\\        'ipoib'," "$tree/drivers/net/meson.build"
}

configure() {
	local options=(-Dplatform=generic -Doptimization=1 -Dwerror=true -Dtests=false
		-Ddefault_library=shared '-Ddisable_apps=*' '-Denable_drivers=net/ipoib,mempool/ring')
	! grep -q "'enable_libs'" "$tree/meson_options.txt" || options+=('-Denable_libs=hash,pci,rcu')
	[ -f "$output/build.ninja" ] || meson setup "${options[@]}" "$output" "$tree" >"$tree/setup.log" ||
		die "DPDK's configuration failed: $(tail -n 5 "$tree/setup.log")"
}

exported_calls() {
	nm -D --defined-only "$1" | grep -o 'rte_pmd_ipoib_\w*' | sort
}

build_example() {
	local flags
	flags=$(PKG_CONFIG_PATH=$output/meson-uninstalled pkg-config --cflags libdpdk-libs)
	# shellcheck disable=SC2086 # a list of flags
	cc -Wall -Werror -o "$output/ipoib-echo" "$TOP/examples/echo.c" $flags -I"$tree/drivers/net/ipoib" \
		-L"$output/lib" -L"$output/drivers" -Wl,--disable-new-dtags,-rpath,"$output/lib:$output/drivers" \
		-Wl,--no-as-needed -lrte_{net_ipoib,mempool_ring,bus_vdev,ethdev,net,mbuf,mempool,eal} \
		-Wl,--copy-dt-needed-entries
}

[ -d "$tree" ] || copy_tree
add_driver
# DPDK's scripts need Debian's Python, which has the module elftools.
export PATH=/usr/bin:$PATH
configure
abi=$(cat "$tree/ABI_VERSION")
ninja -k 0 -C "$output" drivers/librte_{net_ipoib,mempool_ring}.so."$abi" >&2
diff <(exported_calls "$BUILD/drivers/librte_net_ipoib.so") \
	<(exported_calls "$output/drivers/librte_net_ipoib.so") || die "the exported calls differ"
build_example
"$TOP/test/package/example.sh" "$output/ipoib-echo"
say "net_ipoib was built inside DPDK $version, and ran there"
