#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Each forwarding mode of stock testpmd, judged by 16 hosts on another node.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=dialogue.sh
. "$TOP/test/fabric/stock/dialogue.sh"

has_received() {
	tell 'show fwd stats all'
	grep -A 1 'Forward statistics for port' <<<"$printed" | grep -E "RX-packets: +$1 "
}

# try_modes DATAPATH QUEUES
try_modes() {
	local queues=$2 mac
	step "datapath $1, queues: $queues"
	start_dialogue "$1" --rxq "$queues" --txq "$queues" --nb-cores $((queues > 1 ? 2 : 1))

	tell 'set fwd icmpecho' 'set verbose 1' start
	witness resolve
	expect_equal "the receive queues that the hosts were told" "$answer" "$queues"
	tell stop 'set verbose 0' start
	witness ping

	# The frames keep the port's own MAC as their destination, so they go to the devarg's peer.
	tell stop 'set fwd io' start
	witness bounce 0

	tell stop 'set fwd macswap' start
	witness bounce

	mac=$(sed -En 's/.*sha=([0-9A-F:]{17}) sip=192\.0\.2\.15$/\1/p' testpmd.log)
	tell stop "set eth-peer 0 $mac" 'set fwd mac' start
	witness bounce 5

	tell stop 'set fwd csum' start
	witness repair 5

	tell stop 'set fwd rxonly' start
	witness send
	wait_for "testpmd to count $answer packets" has_received "$answer"
	tell stop
	[ "$queues" -eq 1 ] ||
		expect_equal "queues that received" "$(grep -c 'Forward Stats for RX Port' <<<"$printed")" "$queues"
	expect_no_drops

	tell 'set fwd txonly' start
	witness listen "$queues"
	tell stop
	expect_no_drops
	end_dialogue
}

softib up
try_modes mlx5 1
try_modes mlx5 4
try_modes verbs 1
try_modes verbs 4
softib down
