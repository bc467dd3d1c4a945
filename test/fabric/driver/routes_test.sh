#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=program.sh
. "$TOP/test/fabric/driver/program.sh"

cat >fabric.ini <<-EOF
	[fabric]
	lmc = 2
	path_sl = 3
	[node n1]
	guid = 0x0002c90300aa0001
	speed = FDR
	[node narrow]
	guid = 0x0002c90300aa0002
	mtu = 1024
EOF
# Enough partitions to put ours past the first block of the P_Key table.
{
	echo 'Default=0x7fff,ipoib : ALL=full;'
	for filler in {1..40}; do
		echo "filler$filler=$((0x100 + filler)) : ALL=full;"
	done
	echo 'red=0x11,ipoib : ALL=full;'
	echo 'blue=0x22,ipoib,mtu=3,Q_Key=0x1234 : ALL=full;'
	echo 'guests=0x33,ipoib : 0x0002c90300aa0001=limited, 0x0002c90300aa0002=full;'
} >partitions.conf

export NARROW_GID=fe80::2:c903:aa:2
run_everywhere routes fabric.ini --partitions partitions.conf
