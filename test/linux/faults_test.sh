#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The subnet manager, LIDs and links change under a steady ping to Linux, in both modes.
# Times count from the start of softib's command, and so include OpenSM's own work.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=modes.sh
. "$TOP/test/linux/modes.sh"

# Prints the time and the number of each answer.
answers_so_far() {
	sed -n 's/^\[\([0-9.]*\)\].* icmp_seq=\([0-9]*\) ttl.*/\1 \2/p' ping.log
}

is_answered_since() {
	answers_so_far | awk -v since="$1" '$1 > since { count++ } END { exit count < 10 }'
}

is_member() {
	local gid
	gid=$(softib status --json | jq -r ".nodes.$1.gid")
	softib exec n3 saquery --smkey 1 MCMR --mgid ff12:401b:ffff::ffff:ffff --gid "$gid" |
		grep -q "PortGid.*$gid"
}

# meet WHAT COMMAND...: both sides must be in the SA's records again, and the ping must go on.
meet() {
	local begin=$EPOCHREALTIME joined
	"${@:2}"
	wait_for "our join" is_member n2
	wait_for "Linux's join" is_member n1
	joined=$EPOCHREALTIME
	wait_for "answers after: $1" is_answered_since "$joined"
	answers_so_far | awk -v what="$mode, $1" -v begin="$begin" -v joined="$joined" '
		$1 > begin && $2 > last + 1 { lost += $2 - last - 1; back = $1 - begin }
		{ last = $2 }
		END { printf "measured: %s: joins seen by %.2f s, %d pings lost, back after %.2f s\n",
			what, joined - begin, lost, back }'
}

stop_and_start_sm() {
	softib sm stop
	wait_for "answers without an SM" is_answered_since "$EPOCHREALTIME"
	softib sm start
}

flap() {
	softib link "$1" down
	softib link "$1" up
}

printf '[fabric]\nstandby_sm = on\n' >fabric.ini
softib up fabric.ini
boot_guest linux n1
start_tap_host host n2 $OURS4/24
await_guest linux
guest_link_up linux ib0 $LINUX4/24
start ping ip netns exec host ping -nD -i 0.05 $LINUX4

lid=100
for mode in datagram connected; do
	if [ $mode = connected ]; then
		linux_mode connected
		ask /ipoib/mode,0,connected
		uses_connections host $LINUX4
	fi
	wait_for "the first answers" is_answered_since "$EPOCHREALTIME"

	step "$mode mode: the subnet manager stops, restarts and fails over"
	meet "SM stop and start" stop_and_start_sm
	meet "SM restart" softib sm restart
	meet "SM failover" softib sm failover
	# Linux may drop packets while it asks for its paths again. We drop only IPv6 calls for routers.
	[ $mode = connected ] || counted '.tx_errors == .tx_drop_no_group and .rx_errors == 0'

	step "$mode mode: LIDs change and links flap"
	meet "Linux's LID" softib lid n1 $((lid++))
	meet "our LID" softib lid n2 $((lid++))
	meet "Linux's link" flap n1
	meet "our link" flap n2
done
uses_connections host $LINUX4

kill "${LAB_PIDS[ping]}"
remove_host host
stop_guest linux
softib down
