# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Stock dpdk-testpmd in a lab. Source lab.sh first.

# The lab is no place to probe the machine's own PCI devices.
TESTPMD=(dpdk-testpmd --no-huge -m 768 --no-pci --no-shconf --lcores "$(lab_lcores 2)")
TESTPMD_DRIVER=(-d librte_net_ipoib.so)

# start_testpmd NAME NODE EAL_OPTION... -- OPTION...: returns once it forwards.
start_testpmd() {
	local name=$1 node=$2
	shift 2
	# The default pool's 600 MiB take seconds to fill.
	[[ $* == *--total-num-mbufs* ]] || set -- "$@" --total-num-mbufs 32768
	# Without a period, testpmd ends as soon as its standard input does.
	start "$name" stdbuf -oL softib exec "$node" "${TESTPMD[@]}" "${TESTPMD_DRIVER[@]}" "$@" \
		--no-mlockall --no-flush-rx --stats-period 3600
	# Its first statistics would come only once the machine has been up for a whole period.
	logged "$name" 'packet forwarding packets/burst'
	[ -z "${LCORE_NICENESS:-}" ] || renice -n "$LCORE_NICENESS" -p \
		"$(ps -L -o tid=,comm= -p "${LAB_PIDS[$name]}" | awk '/worker/ { print $1 }')" >/dev/null
}

# stop_testpmd NAME: it closes its ports, and then ends by the signal that it was sent.
stop_testpmd() {
	kill -TERM "${LAB_PIDS[$1]}"
	wait "${LAB_PIDS[$1]}" || true
	expect_match "$1's log" "$(cat "$LAB/$1.log")" '^Port 0 is closed'
}

# start_tap_host NAME NODE ADDRESS/LENGTH [DEVARGS [OPTION...]]
# Puts the namespace NAME on the fabric, through testpmd and a tap with the port's MAC.
start_tap_host() {
	local name=$1 node=$2 address=$3 devargs=${4:+,$4} mac=02:00:00:00:00:01
	shift $(($# < 4 ? $# : 4))
	start_testpmd "$name" "$node" -a mlx5 --vdev "net_ipoib,mac=$mac$devargs" \
		--vdev "net_tap0,iface=$name,mac=$mac" -- --forward-mode=io "$@"
	ip netns add "$name"
	ip link set dev "$name" netns "$name" name eth0
	ip -n "$name" address add "$address" dev eth0
	ip -n "$name" link set lo up
	ip -n "$name" link set eth0 up
}
