#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Cross-builds the driver and the gateway for arm64, and runs the unit tests under qemu-user.
# That tries the scalar paths, char's sign and 128-byte cache lines, but not weak memory ordering.
# With --driver, it only builds the driver, for the test that reads its barriers.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"
# shellcheck source=packages.sh
. "$TOP/devtools/packages.sh"

WORK=$BUILD/arm64
SYSROOT=$WORK/sysroot
OUTPUT=$WORK/build
TRIPLET=aarch64-linux-gnu

# The machine's own packages stay as they are: no foreign architecture is added to dpkg.
make_sysroot() {
	local package link libraries=() options=(-o APT::Architecture=arm64 -o APT::Architectures=arm64
		-o Dir::State::status=/dev/null)
	mapfile -t libraries < <(printf '%s\n' "${BUILD_PACKAGES[@]}" | grep '^lib.*-dev$')
	[ "$(cat "$SYSROOT/.packages" 2>/dev/null)" != "${libraries[*]}" ] || return 0
	say "Unpacking for arm64 under build/, without installing: ${libraries[*]}"
	rm -rf "$WORK"
	private_apt "$WORK/apt" deb "${options[@]}"
	apt-get "${APT_OPTIONS[@]}" -y --download-only --no-install-recommends install "${libraries[@]}" >&2 ||
		die "cannot download arm64 packages; check that apt reaches a Debian archive that has them"
	for package in "$WORK"/apt/cache/archives/*.deb; do
		dpkg-deb -x "$package" "$SYSROOT"
	done
	find "$SYSROOT" -lname '/*' | while read -r link; do
		ln -sfn "$SYSROOT$(readlink "$link")" "$link"
	done
	rm -rf "$WORK/apt"
	echo "${libraries[*]}" >"$SYSROOT/.packages"
}

configure() {
	[ ! -f "$OUTPUT/build.ninja" ] || return 0
	cat >"$WORK/cross.ini" <<-EOF
		[binaries]
		c = ['$TRIPLET-gcc', '--sysroot=$SYSROOT']
		ar = '$TRIPLET-ar'
		strip = '$TRIPLET-strip'
		pkgconfig = 'pkg-config'

		[properties]
		sys_root = '$SYSROOT'
		pkg_config_libdir = '$SYSROOT/usr/lib/$TRIPLET/pkgconfig:$SYSROOT/usr/share/pkgconfig'

		[host_machine]
		system = 'linux'
		cpu_family = 'aarch64'
		cpu = 'armv8-a'
		endian = 'little'
	EOF
	meson setup --cross-file "$WORK/cross.ini" -Dtests=true -Dwerror=true "$OUTPUT" "$TOP" >&2
}

# The sanitizers' runtimes do not work under qemu-user.
list_unit_tests() {
	meson introspect --targets "$OUTPUT" | jq -r --arg folder "$OUTPUT/" '.[].filename[]
		| select(test("/test/unit/.*_test$") and (endswith("_sanitized_test") | not))
		| ltrimstr($folder)'
}

[[ $* == @(|--driver) ]] || die "unexpected '$*'; expected: arm64 [--driver]"
install_packages "${BUILD_PACKAGES[@]}" "${CROSS_PACKAGES[@]}"
make_sysroot
configure
ninja -C "$OUTPUT" drivers/librte_net_ipoib.so >&2
[ $# -eq 0 ] || exit 0
mapfile -t tests < <(list_unit_tests)
ninja -C "$OUTPUT" app/ipoib-fwd/ipoib-fwd app/ipoibctl/ipoibctl "${tests[@]}" >&2

failed=0
for program in "${tests[@]}"; do
	log=$OUTPUT/$program.log
	if timeout 300 qemu-aarch64 -L "$SYSROOT" "$OUTPUT/$program" >"$log" 2>&1 </dev/null; then
		echo "ok    ${program##*/}"
	else
		echo "FAIL  ${program##*/}"
		tail -n 100 "$log" | sed 's/^/    /'
		failed=$((failed + 1))
	fi
done
echo "$((${#tests[@]} - failed)) passed, $failed failed, on arm64"
[ ${#tests[@]} -gt 0 ] && [ "$failed" -eq 0 ]
