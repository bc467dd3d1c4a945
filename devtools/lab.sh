# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Sourcing this file moves the calling script into a lab: private network, mount and PID
# namespaces. However the script ends, the kernel then takes its processes, interfaces and files
# with it, and no packet can leave. The script goes on in $LAB, an empty folder in memory.

set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

LAB=/run/lab
WAIT_SECONDS=30

lab_enter() {
	local unshare=(unshare --net --mount --pid --fork --kill-child --mount-proc)
	local inside=(env IN_LAB=1 "PATH=$PATH" "LD_LIBRARY_PATH=${LD_LIBRARY_PATH:-}"
		"LAB_TIME_LIMIT=${LAB_TIME_LIMIT:-}" bash "$(readlink -f "$0")" "$@")
	if [ "$(id -u)" -eq 0 ]; then
		exec "${unshare[@]}" "${inside[@]}"
	elif [ -w /dev/net/tun ] && "${unshare[@]}" --map-root-user true 2>/dev/null; then
		exec "${unshare[@]}" --map-root-user "${inside[@]}"
	fi
	as_root "to make private network namespaces" "${unshare[@]}" "${inside[@]}"
	exit
}

lab_exit() {
	local status=$? log
	if [ "$status" -ne 0 ] && [ "$status" -ne 130 ]; then
		for log in "$LAB"/*.log; do
			[ -s "$log" ] || continue
			say "--- ${log##*/}"
			# One failed case often fails those behind it, which then fill the tail.
			head -n -40 "$log" | grep -E -m1 -B8 -A2 '^\[ +(FAILED|ERROR) +\]' >&2 || true
			tail -n 40 "$log" >&2
		done
	fi
	exit "$status"
}

# A signal from outside would take the logs with the lab, and would not get past sudo. The script's
# trap runs only once its children have ended.
lab_watchdog() {
	local children self=$BASHPID
	read -r -t "$1" <>/run/never || true
	say "FAILED: still running after $1 s"
	mapfile -t children < <(pgrep --parent $$ | grep -vx "$self")
	kill -TERM $$
	kill -KILL "${children[@]}"
}

fail() {
	say "FAILED: $*"
	exit 1
}

step() {
	printf '\n== %s\n' "$*"
}

# wait_for WHAT COMMAND...: repeats COMMAND until it succeeds.
wait_for() {
	local what=$1 deadline=$((SECONDS + WAIT_SECONDS))
	shift
	until "$@" >"$LAB/last-try" 2>&1; do
		[ "$SECONDS" -lt "$deadline" ] ||
			fail "waited $WAIT_SECONDS s for $what; last try: $(cat "$LAB/last-try")"
		sleep 0.05
	done
}

# expect_equal WHAT ACTUAL EXPECTED
expect_equal() {
	[ "$2" = "$3" ] || fail "$1: got '$2', expected '$3'"
}

# expect_match WHAT TEXT EXTENDED_REGEX: some line of TEXT must match.
expect_match() {
	grep -Eq -- "$3" <<<"$2" || fail "$1: nothing matches '$3' in:"$'\n'"$2"
}

# expect_failure EXTENDED_REGEX COMMAND...: COMMAND must fail, without a crash, and say why.
expect_failure() {
	local pattern=$1 output status=0
	shift
	output=$("$@" 2>&1) || status=$?
	if [ "$status" -eq 0 ] || { [ "$status" -gt 128 ] && [ "$status" -ne 255 ]; }; then
		fail "'$*' should fail cleanly, but ended with status $status:"$'\n'"$output"
	fi
	expect_match "$*" "$output" "$pattern"
}

# expect_answers PING_OUTPUT COUNT: each of the first COUNT pings was answered. With a deadline, ping
# goes on sending while answers are late, so its totals may be higher.
expect_answers() {
	local sequence
	for ((sequence = 1; sequence <= $2; sequence++)); do
		expect_match ping "$1" "bytes from .* icmp_seq=$sequence "
	done
}

declare -A LAB_PIDS

# start NAME COMMAND...: runs COMMAND in the background, with its output in NAME.log.
start() {
	local name=$1
	shift
	: >"$LAB/$name.log"
	"$@" >>"$LAB/$name.log" 2>&1 </dev/null &
	LAB_PIDS[$name]=$!
}

# finish NAME: waits for it to end, which it must do with status 0.
finish() {
	wait "${LAB_PIDS[$1]}" || fail "$1 ended with status $?"
}

# stop NAME: asks it to end, which it must do with status 0.
stop() {
	kill -TERM "${LAB_PIDS[$1]}" || fail "$1 had already ended"
	finish "$1"
}

# kill_hard NAME
kill_hard() {
	kill -KILL "${LAB_PIDS[$1]}"
	wait "${LAB_PIDS[$1]}" 2>/dev/null || true
}

# logged NAME EXTENDED_REGEX: waits for a line in NAME's output.
logged() {
	wait_for "'$2' from $1" grep -Eq -- "$2" "$LAB/$1.log"
}

# status JQ_FILTER: reads from the fabric's status.
status() {
	softib status --json | jq -er "$1"
}

lid_of() {
	status ".nodes.$1.lid"
}

expect_no_violations() {
	expect_equal "broken rules and leaks" "$(status '[.nodes[].violations[]?] | add')" 0
}

# Those that this script may use, as a list such as 0-3,6.
lab_cpus() {
	awk '/^Cpus_allowed_list/ { print $2 }' /proc/$$/status
}

# lab_cpu N: the Nth of the CPUs that this script may use, counting from 0 and wrapping around.
lab_cpu() {
	local allowed range cpus=()
	allowed=$(lab_cpus)
	for range in ${allowed//,/ }; do
		mapfile -t -O "${#cpus[@]}" cpus < <(seq "${range%-*}" "${range#*-}")
	done
	echo "${cpus[$1 % ${#cpus[@]}]}"
}

# lab_lcores COUNT [N]: a value for EAL's --lcores, with that many lcores from the Nth CPU on.
lab_lcores() {
	local lcore
	for ((lcore = 0; lcore < $1; lcore++)); do
		echo "$lcore@$(lab_cpu $((lcore + ${2:-0})))"
	done | paste -sd,
}

# add_host NAME ADDRESS/LENGTH [ROUTER]: an Ethernet host in the namespace NAME. Its cable ends
# here as the interface NAME, for a DPDK port such as net_af_packet0,iface=NAME.
add_host() {
	ip netns add "$1"
	ip link add name "$1" type veth peer name eth0 netns "$1"
	# A packet socket would see unfinished checksums and unsegmented TCP.
	ip netns exec "$1" ethtool -K eth0 tx off >/dev/null
	ip link set dev "$1" addrgenmode none up
	ip -n "$1" address add "$2" dev eth0
	ip -n "$1" link set lo up
	ip -n "$1" link set eth0 up
	[ $# -lt 3 ] || ip -n "$1" route add default via "$3"
}

[ "${IN_LAB:-}" = 1 ] || lab_enter "$@"
unset IN_LAB
# What follows would hide the machine's own /run if it ran outside the lab.
[ $$ -eq 1 ] || die "IN_LAB is set outside a lab; unset it"
mount -t tmpfs -o mode=755 lab /run
mkdir "$LAB"
cd "$LAB"
ip link set lo up
export SOFTIB_DIR=$LAB/softib XDG_CONFIG_HOME=$LAB LC_ALL=C
unset RUNTIME_DIRECTORY XDG_RUNTIME_DIR
trap lab_exit EXIT
trap 'exit 130' INT
trap 'exit 143' TERM HUP
mkfifo /run/never
[ -z "${LAB_TIME_LIMIT:-}" ] || (lab_watchdog "$LAB_TIME_LIMIT" &)
