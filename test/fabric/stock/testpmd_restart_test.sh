#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Stock testpmd stops, reconfigures and starts the port, which then answers pings. Nothing may leak.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=dialogue.sh
. "$TOP/test/fabric/stock/dialogue.sh"

# The settings repeat every 5 rounds. testpmd answers on the transmit queue that has the number of
# the receive queue, so these are equal.
QUEUES=(1 4 2 16 3)
DESCRIPTORS=(2048 256 1024 64 512)
MBUFS=16384
# glibc's heap may end a few pages apart, as the threads' allocations interleave.
HEAP_SLACK_KIB=128

round() {
	local queues=${QUEUES[$1 % 5]} descriptors=${DESCRIPTORS[$1 % 5]}
	tell stop 'port stop 0' "port config all "{r,t}"xq $queues" "port config all "{r,t}"xd $descriptors" \
		'port start 0' start
	witness resolve
	witness ping
}

# Writes what the stopped port holds to the file $1, and the size of the process to $size_kib.
take_stock() {
	local process=/proc/${LAB_PIDS[testpmd]}
	tell stop 'port stop 0' dump_socket_mem dump_mempool
	expect_match "the pool" "$printed" "common_pool_count=$MBUFS\$"
	{
		grep -Eo '^Total .*count alloc: [0-9]+' <<<"$printed"
		softib status --json | jq -c .nodes.n2.clients
		echo "files: $(find "$process/fd" -mindepth 1 | wc -l)"
		grep Threads "$process/status"
	} | tee "$1"
	size_kib=$(awk '/^VmData/ { print $2 }' "$process/status")
	tell 'port start 0' start
}

# restart DATAPATH ROUNDS
restart() {
	local number first_size_kib
	step "datapath $1, $2 rounds"
	MALLOC_ARENA_MAX=1 MALLOC_TOP_PAD_=0 start_dialogue "$1" --forward-mode icmpecho \
		--auto-start --mbcache 0 --disable-link-check --total-num-mbufs "$MBUFS"
	for ((number = 1; number <= $2; number++)); do
		round "$number"
		[ "$number" -eq 5 ] || continue
		take_stock before.txt
		first_size_kib=$size_kib
	done
	take_stock after.txt
	diff before.txt after.txt || fail "the port holds more than after its first rounds"
	echo "the process grew by $((size_kib - first_size_kib)) KiB"
	[ "$size_kib" -le $((first_size_kib + HEAP_SLACK_KIB)) ] || fail "the process has grown"
	end_dialogue
}

softib up
restart mlx5 100
restart verbs 20
softib down
