#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Refuses macros and constants of ours that a system header has, or may gain in a later version.
# The compiler does not help: a system header that is included after ours redefines a macro silently.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

# The prefixes that POSIX reserves for the headers in use, and those that libc, Linux, DPDK and
# rdma-core put their networking names under.
RESERVED='^(AF|ARP|CLOCK|ETH|ETHER|IB|IBV|ICMP6?|IF[AFL]*|IGMP|IN6?|INADDR|IP|IP6|IPV6|IPPROTO|LOG|MAP'
RESERVED+='|MLD|MLX5|MNL|MSG|ND|NL[AM]?|O|PF|POLL|RT[AEMN]?|S|SA|SIG|SO|SOCK|TCP|TUN|UDP|UMAD)_'

cd "$TOP"
mapfile -t sources < <(find app drivers examples -name '*.[ch]')

# A definition under #ifndef of its own name stands in for an older system's, and is meant to match.
ours=$(awk '/^#ifndef / { guarded = $2 }
	/^#define / { sub(/\(.*/, "", $2); if ($2 != guarded) print $2, FILENAME }
	/^\t[A-Z][A-Z0-9_]+( = [^;]*)?,( +\/\*.*)?$/ && in_enum { sub(/,/, "", $1); print $1, FILENAME }
	/^(typedef )?enum .*\{$/ { in_enum = 1 }
	/^\}/ { in_enum = 0 }' "${sources[@]}" | grep -v '^RTE_PMD_IPOIB_')
read -ra flags <<<"$(pkg-config --cflags libdpdk)"
theirs=$(sed -n 's/^#include \(<.*>\).*/#if __has_include(\1)\n&\n#endif/p' "${sources[@]}" |
	cc -D_GNU_SOURCE "${flags[@]}" -w -E -dM - | awk '{ sub(/\(.*/, "", $2); print $2 }')

clashes=$(awk -v reserved="$RESERVED" 'NR == FNR { taken[$1]; next }
	$1 in taken || $1 ~ reserved { print $2 ": " $1 }' <(echo "$theirs") - <<<"$ours")
[ -z "$clashes" ] || die "these names belong to system headers; give them a prefix:"$'\n'"$clashes"
