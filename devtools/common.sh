# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Places and small functions that every script shares.

TOP=$(cd "$(dirname "${BASH_SOURCE[0]}")/.." && pwd)
BUILD=$TOP/build
# shellcheck disable=SC2034 # for the scripts that source this file
UNPACKED=$BUILD/unpacked

say() {
	printf '%s\n' "$*" >&2
}

die() {
	say "${0##*/}: $*"
	exit 1
}

project_version() {
	sed -n "s/^\tversion: '\(.*\)',$/\1/p" "$TOP/meson.build"
}

# take_turn DESCRIPTOR: locks its file, since two commands may run at once. NFS refuses that for a
# file that is open only for reading, which is no reason to stop.
take_turn() {
	flock "$1" 2>/dev/null || true
}

# as_root REASON COMMAND...
as_root() {
	local reason=$1
	shift
	if [ "$(id -u)" -eq 0 ]; then
		"$@"
		return
	fi
	command -v sudo >/dev/null || die "root is needed $reason, and there is no sudo; run as root"
	say "Using sudo $reason."
	sudo "$@"
}

# private_apt DIR deb|deb-src [APT_OPTION...]
# Gives the machine's apt sources a state of their own under DIR, and sets APT_OPTIONS to use it.
# That needs no root and leaves the system's configuration alone.
private_apt() {
	local dir=$1 type=$2 file
	mkdir -p "$dir"/{sources,lists/partial,cache/archives/partial}
	for file in /etc/apt/sources.list /etc/apt/sources.list.d/*.{list,sources}; do
		[ -r "$file" ] || continue
		sed -E "/^deb-src\s/d; s/^deb\s/$type /; s/^Types:.*/Types: $type/" "$file" \
			>"$dir/sources/${file##*/}"
	done
	APT_OPTIONS=(-qq -o "Dir::Etc::sourceparts=$dir/sources" -o Dir::Etc::sourcelist=/dev/null
		-o "Dir::State::lists=$dir/lists" -o "Dir::Cache=$dir/cache"
		-o "APT::Sandbox::User=$(id -un)" "${@:3}")
	# A third-party archive may fail here. What matters is whether the download then works.
	apt-get "${APT_OPTIONS[@]}" update >&2 || true
}

# download_dpdk_source DIR: the source package of the installed DPDK. A failure says why.
download_dpdk_source() {
	local version
	# shellcheck disable=SC2016 # a dpkg format
	if ! version=$(dpkg-query -W -f '${source:Version}' libdpdk-dev 2>/dev/null); then
		say "The installed DPDK is not Debian's."
		return 1
	fi
	private_apt "$1/apt" deb-src
	(cd "$1" && apt-get "${APT_OPTIONS[@]}" source --download-only "dpdk=$version" >&2) && return
	say "Cannot download the source of dpdk $version. If it is superseded, upgrade libdpdk-dev."
	return 1
}
