#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Faults under traffic between our own ports. Each group of cases mostly waits, so they run side by
# side, each on a fabric of its own. Arguments choose among the groups.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

groups=("$@")
[ $# -gt 0 ] || groups=(manager events silence partition sa late pressure)

cat >fabric.ini <<-EOF
	[fabric]
	switches = 2
	standby_sm = on
	[node a]
	guid = 0xa
	[node b]
	host = a
	guid = 0xb
	switch = 2
	[node c]
	host = a
EOF
default='Default=0x7fff,ipoib : ALL=full;'
blue='blue=0x22,ipoib : 0xa=full;'
printf '%s\n' "$default" 'red=0x11,ipoib : 0xa=full, 0xb=full;' >first.conf
printf '%s\n' "$default" 'red=0x11,ipoib : 0xb=full;' >gone.conf
printf '%s\n' "$default" "$blue" 'red=0x11,ipoib : 0xb=full;' >other.conf
printf '%s\n' "$default" "$blue" 'red=0x11,ipoib : 0xa=full, 0xb=full;' >both.conf
printf '%s\n' "$default" "$blue" 'red=0x11,ipoib : 0xa=full, 0xb=limited;' >b-limited.conf
printf '%s\n' "$default" "$blue" 'red=0x11,ipoib : 0xa=limited, 0xb=limited;' >all-limited.conf

run_group() {
	softib up fabric.ini --partitions first.conf
	softib exec a "$BUILD/test/fabric/faults/faults" "$1_*"
	expect_no_violations
	softib down
}

for group in "${groups[@]}"; do
	SOFTIB_DIR=$LAB/fabric-$group start "$group" run_group "$group"
done
for group in "${groups[@]}"; do
	wait "${LAB_PIDS[$group]}" && grep -q '^\[ *OK *\]' "$group.log" || failed+=" $group"
	step "$group"
	grep -v 'link up\|connected mode' "$group.log"
done
[ -z "${failed:-}" ] || fail "these groups failed:$failed"

if [ -e partition.log ]; then
	step "the partition's messages, and its keys on the wire"
	logged partition 'net_ipoib0: link down: .* is not in partition 0x0011'
	logged partition 'net_ipoib0: the port is a limited member .* reaches full members only'
	expect_equal "keys of data and of the CM" "$(tshark -r partition.pcap -T fields -e infiniband.bth.p_key \
		-Y 'infiniband.bth.destqp > 1 || infiniband.mad.mgmtclass == 7' 2>/dev/null | sort -u)" $((0x8011))
fi
