# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# What the project needs from Debian, and how it gets there.
# shellcheck disable=SC2034 # the lists are for ./dev

# Without dpkg-dev, meson would install into lib64, where Debian's linker does not look.
BUILD_PACKAGES=(gcc libc6-dev meson ninja-build pkgconf xz-utils dpkg-dev libdpdk-dev
	libibverbs-dev libibumad-dev libibmad-dev libinih-dev libjansson-dev libmnl-dev libcmocka-dev
	valgrind)
# The lib* packages here are what the unpacked programs link against.
LAB_PACKAGES=(dpdk-dev ibverbs-providers infiniband-diags iproute2 iputils-ping ethtool tshark jq
	mount util-linux libopensm9 libosmcomp5 libosmvendor5 libwrap0 libiperf0)
TEST_PACKAGES=(curl ibverbs-utils perftest procps socat strace)
PACKAGING_PACKAGES=(debhelper)
CLEAN_ROOT_PACKAGES=(git lintian mmdebstrap)
IN_TREE_PACKAGES=(python3-pyelftools)
LINT_PACKAGES=(clang-format clang-tidy shellcheck jq)
FUZZ_PACKAGES=(clang libclang-rt-dev llvm)
# These bring a system service, and a stray OpenSM would take over a real cluster.
# So they are unpacked under build/ and never installed.
DAEMON_PACKAGES=(opensm iperf3)
# For the Linux guest. Its dnsmasq is a daemon, and its busybox would displace the machine's own.
# The package dpdk has a service, and dpdk-devbind.py, which needs pciutils.
GUEST_PACKAGES=(qemu-system-x86 make libelf1 socat libdbus-1-3 libidn2-0 libnetfilter-conntrack3
	libnftables1 pciutils python3)
GUEST_UNPACKED_PACKAGES=(busybox-static dnsmasq-base dpdk)
# Open vSwitch is a daemon too. The package dpdk has dpdk-pmdinfo.py and a service, and dpdk-doc
# has the source of l3fwd.
STOCK_PACKAGES=(make python3-pyelftools libbpf1 libcap-ng0 libssl3 libunbound8 libxdp1)
STOCK_UNPACKED_PACKAGES=(dpdk dpdk-doc openvswitch-common openvswitch-switch openvswitch-switch-dpdk)
# The daemons that run beside gateways, and what they link against.
ROUTING_PACKAGES=(libc-ares2 libcap2 libglib2.0-0 libjson-c5 libnftnl11 libnl-genl-3-200 libpam-modules
	libreadline8 libsnmp40 libyang2)
ROUTING_UNPACKED_PACKAGES=(frr keepalived)
# Not qemu-user-static, which would register itself with the kernel.
CROSS_PACKAGES=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user jq)

install_packages() {
	local package missing=()
	take_turn 9
	if ! command -v dpkg-query >/dev/null; then
		say "This is not Debian, so install your system's equivalents of: $*"
		return
	fi
	for package; do
		# shellcheck disable=SC2016 # a dpkg format
		[[ $(dpkg-query -W -f '${db:Status-Abbrev}' "$package" 2>/dev/null) == *[ih]i* ]] ||
			missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	say "Installing Debian packages: ${missing[*]}"
	as_root "to update the package lists" apt-get -qq update >&2 || true
	as_root "to install them" env DEBIAN_FRONTEND=noninteractive \
		apt-get -qq -o DPkg::Lock::Timeout=300 install --no-install-recommends "${missing[@]}" >&2
} 9<"${BASH_SOURCE[0]}"

unpack_packages() {
	local package missing=() work=$BUILD/download
	take_turn 9
	for package; do
		[ -e "$UNPACKED/.$package" ] || missing+=("$package")
	done
	[ ${#missing[@]} -gt 0 ] || return 0
	say "Unpacking under build/, without installing: ${missing[*]}"
	rm -rf "$work"
	private_apt "$work" deb
	(cd "$work" && apt-get "${APT_OPTIONS[@]}" download "${missing[@]}" >&2) ||
		die "cannot download ${missing[*]}; check that apt reaches a Debian archive"
	for package in "${missing[@]}"; do
		dpkg-deb -x "$work/$package"_*.deb "$UNPACKED"
		touch "$UNPACKED/.$package"
	done
	rm -rf "$work"
} 9<"${BASH_SOURCE[0]}"
