#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The other forms of send descriptor. The compact one is chosen where the adapter reports it.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=program.sh
. "$TOP/test/fabric/driver/program.sh"

printf '[node n1]\ncompact_av = on\n' >compact.ini
sed '/^\[node n1\]/a compact_av = on' "${CONNECTED_FABRIC[0]}" >compact-connected.ini
in_background compact_av=auto fallback compact-connected.ini "${CONNECTED_FABRIC[@]:1}"
for program in native mbufs ethernet; do
	in_background compact_av=auto "$program" compact.ini
	in_background inline=60 "$program"
	finish "$program-compact_av=auto"
	finish "$program-inline=60"
done
finish fallback-compact_av=auto

# burst_mode DEVARGS
burst_mode() {
	echo 'show txq info 0 0' | softib exec n1 dpdk-testpmd --no-huge -m 256 --no-pci --no-shconf \
		--lcores "$(lab_lcores 2)" -d librte_net_ipoib.so --vdev "net_ipoib$1" -- -i \
		--no-mlockall --total-num-mbufs 4096 2>&1 | grep 'Burst mode'
}
softib up compact.ini
expect_match "by default" "$(burst_mode '')" 'Ethernet framing, compact AV$'
expect_match "when turned off" "$(burst_mode ,compact_av=off)" 'Ethernet framing$'
expect_match "when inlining" "$(burst_mode ,inline=60)" 'Scalar, Ethernet framing, inline$'
softib down
