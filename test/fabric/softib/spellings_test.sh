#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Fabric and partition files as people type them, and as their editors save them.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

expect_pkeys() {
	expect_equal "$1" "$(status '[.nodes[].pkeys | join(",")] | join(" ")')" "$2"
}

cat >fabric.ini <<-EOF
	[fabric]
	sm = yes
	[node cn01.hpc]
	speed = "NDR"
	guid = 0002:c903:00aa:0001
	[node half]
	speed = HDR
	width = 2x
EOF
printf '%s\n' 'Default=0x7fff, ipoib : ALL=full; # everyone' '' 'Storage=0x2, ipoib :' \
	'0x0002c90300aa0001=full' '0x0002c90300500002=limited;' >lf.conf
sed 's/$/\r/' lf.conf >crlf.conf
tr '\n' '\r' <lf.conf >cr.conf
sed 's/=full/&\xc2\xa0/' lf.conf >no-break-space.conf
printf '\xef\xbb\xbf# a comment\n' | cat - lf.conf >byte-order-mark.conf
echo 'Default=0x7fff, ipoib : ALL=full;' >default.conf

step "stock tools see the speed, the width and the GUID"
softib up fabric.ini --partitions cr.conf
expect_match "NDR" "$(softib exec cn01.hpc ibstat)" 'Rate: 400$'
expect_match "NDR in verbs" "$(softib exec cn01.hpc ibv_devinfo -v)" 'active_speed:\s+100.0 Gbps'
expect_match "the GUID" "$(softib exec cn01.hpc ibv_devinfo)" 'node_guid:\s+0002:c903:00aa:0001'
expect_match "NDR in the fabric" "$(softib exec half ibnetdiscover)" 'cn01.hpc.* 4xNDR$'
expect_match "2x in verbs" "$(softib exec half ibv_devinfo -v)" 'active_width:\s+2X'
expect_match "2x at the SA, 100 Gb/s" \
	"$(softib exec half saquery --src-to-dst "$(lid_of half):$(lid_of half)")" 'rate\.+0x90$'

step "each form of a partition file gives the same tables"
expect_pkeys "at the start" "0xffff,0x8002 0xffff,0x0002"
for form in lf crlf cr no-break-space byte-order-mark; do
	softib partitions default.conf
	expect_pkeys "before $form" "0xffff 0xffff"
	softib partitions "$form.conf"
	expect_pkeys "$form" "0xffff,0x8002 0xffff,0x0002"
done

step "a partition's SL is that of its paths and its group"
# The machine's own QoS policy must not count.
mkdir -p etc/opensm
printf 'qos-ulps\ndefault: 7\nend-qos-ulps\n' >etc/opensm/qos-policy.conf
softib down
unshare --mount sh -c 'mount --bind etc /etc && exec softib up fabric.ini'
echo 'Default=0x7fff, ipoib : ALL=full; slow=0x3, ipoib, sl=3 : ALL=full;' >sl.conf
softib partitions sl.conf
ends=$(lid_of half):$(lid_of half)
expect_match "its path" "$(softib exec half saquery --pkey 0x8003 --src-to-dst "$ends")" 'sl\.+0x3$'
expect_match "another" "$(softib exec half saquery --pkey 0xffff --src-to-dst "$ends")" 'sl\.+0x0$'
expect_match "its group" "$(softib exec half saquery -g)" 'SL\.+0x3$'

step "a mistake keeps its line number, and UTF-16 is named"
printf 'nonsense\r\n' | cat crlf.conf - >wrong.conf
expect_failure "PARSE ERROR: line 6:" softib partitions wrong.conf
iconv -t UTF-16 lf.conf >utf-16.conf
expect_failure "plain text, in UTF-8" softib partitions utf-16.conf
