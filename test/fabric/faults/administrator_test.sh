#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# What the driver asks the subnet administrator. The groups of cases mostly wait, so they run side
# by side, each on a fabric of its own. Arguments choose among them.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

groups=("$@")
[ $# -gt 0 ] || groups=(membership expiry silence refusals leaving searching load idle stale)

# partitions N1 N2 N3: their memberships of the partition 0x11.
partitions() {
	echo 'Default=0x7fff,ipoib : ALL=full;'
	echo "red=0x11,ipoib : 0x0002c90300500001=$1, 0x0002c90300500002=$2, 0x0002c90300500003=$3;"
}
partitions full full limited >first.conf
partitions full limited full >swapped.conf
partitions limited full limited >own-limited.conf

run_group() {
	softib up --partitions first.conf
	TEST_FILTER="$1_*" softib exec n1 "$BUILD/test/fabric/faults/administrator"
	expect_no_violations
	cp "$SOFTIB_DIR/opensm/opensm.log" "$1.opensm"
	softib down
}

for group in "${groups[@]}"; do
	SOFTIB_DIR=$LAB/fabric-$group start "$group" run_group "$group"
done
for group in "${groups[@]}"; do
	finish "$group"
	logged "$group" '^\[ *OK *\]'
done

if [ -e silence.log ]; then
	expect_equal "what the log says of the SA" \
		"$(grep -Eo 'does not answer|answers again' silence.log)" $'does not answer\nanswers again'
fi
for group in leaving searching; do
	[ -e "$group.log" ] || continue
	grep -q 'SUBNET UP' "$group.opensm" || fail "OpenSM's log is empty"
	if grep 'ERR 1B1[01]' "$group.opensm"; then fail "a join of an absent group"; fi
done
