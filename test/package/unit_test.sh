#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# systemd judges the unit, and a gateway with a host interface works within what the unit allows.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=../../devtools/two-gateways.sh
. "$TOP/devtools/two-gateways.sh"

UNIT=$TOP/config/ipoib-fwd.service
# For a machine without systemd, where it is only unpacked.
export SYSTEMD_UNIT_PATH=$UNPACKED/lib/systemd/system:

setting() {
	sed -n "s/^$1=//p" "$UNIT"
}

system_calls_in() {
	local name
	for name in $(systemd-analyze syscall-filter "$1" | awk 'NR > 1 && $1 != "#" { print $1 }'); do
		if [[ $name == @* ]]; then
			system_calls_in "$name"
		else
			echo "$name"
		fi
	done
}

step "systemd finds no mistake, and an exposure of at most 3 in 10"
sed -E "s|^(Exec\w+=)(\S+)|\1$BUILD/app/\2/\2|" "$UNIT" >ipoib-fwd.service
expect_equal "what it says" "$(systemd-analyze verify --man=no ./ipoib-fwd.service 2>&1 | grep ipoib)" ""
systemd-analyze security --offline=true --threshold=30 ./ipoib-fwd.service | tail -n 1
expect_equal "the limit on locked memory" "$(setting LimitMEMLOCK)" infinity

step "the gateway needs no other capability, system call or kind of socket"
softib up
two_gateways_prepare
sed -i '/^address = 192/a host_interface = twin0' gw1.ini
capabilities=$(setting CapabilityBoundingSet | sed 's/CAP_/,+/g; s/ //g')
start_gateway gw1 softib exec n1 setpriv --no-new-privs --bounding-set "-all${capabilities,,}" \
	strace -D -f -qq -e verbose=none -o calls
start_edge 2
ip netns exec h1 ping -c 1 -w "$WAIT_SECONDS" "$HOST2"
ip address show twin0
ctl gw1 reload
two_gateways_down
softib down

# DPDK's virtio driver tries iopl as it is loaded, and does without.
made=$(sed -nE '/ iopl\(/d; s/^[0-9]+ +(\w+)\(.*/\1/p' calls | sort -u)
expect_match "the system calls" "$made" '^ioctl$'
expect_equal "system calls outside the filter" \
	"$(comm -23 - <(system_calls_in "$(setting SystemCallFilter)" | sort -u) <<<"$made")" ""
sed -nE 's/.* socket\((AF_\w+).*/\1/p' calls | sort -u | while read -r family; do
	expect_match "RestrictAddressFamilies" "$(setting RestrictAddressFamilies)" "\b$family\b"
done
expect_equal "memory that is writable and executable" "$(grep 'PROT_WRITE|PROT_EXEC' calls)" ""
