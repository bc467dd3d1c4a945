#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Measures the packet rate between two hosts, with stock testpmd in rxonly and txonly modes.
set -euo pipefail
# shellcheck source=common.sh
. "$(dirname "${BASH_SOURCE[0]}")/common.sh"

LINK_ADDRESS='[[:xdigit:]]{2}(:[[:xdigit:]]{2}){19}'
# The largest datagram's IP packet, behind an Ethernet header.
MAX_FRAME=4106
# Fewer packets in a second are other hosts' broadcasts.
LEAST_RATE=1000
LEAST_SECONDS=3

peer=
devargs=
size=64
seconds=10
queues=1
eal_options=()
# One "PACKETS BITS" for each second with traffic.
samples=()

usage() {
	cat <<-EOF
		Usage: ./dev rate [--device DEVARGS] [-- EAL_OPTION...]
		       ./dev rate --to LINK_ADDRESS [OPTION...] [-- EAL_OPTION...]

		The first form receives, and prints the command to run on the sending host.

		  --device DEVARGS  for the port, such as ibdev=mlx5_1,pkey=0x8001
		  --size BYTES      of a frame: the IP packet plus 14 (default $size)
		  --seconds N       how long to send (default $seconds)
		  --queues N        transmit queues, each with an lcore (default $queues)
	EOF
}

# number OPTION TEXT LEAST MOST
number() {
	if ! [[ $2 =~ ^[1-9][0-9]{0,8}$ ]] || [ "$2" -lt "$3" ] || [ "$2" -gt "$4" ]; then
		die "$1: expected a number from $3 to $4, found '$2'"
	fi
	echo "$2"
}

parse_options() {
	local senders_option=
	while [ $# -gt 0 ] && [ "$1" != -- ]; do
		case $1 in
		-h | --help) usage && exit ;;
		--to | --device | --size | --seconds | --queues)
			[ $# -gt 1 ] || die "expected a value after $1"
			;;&
		--size | --seconds | --queues) senders_option=$1 ;;&
		--size) size=$(number "$1" "$2" 64 "$MAX_FRAME") ;;
		--seconds) seconds=$(number "$1" "$2" "$LEAST_SECONDS" 86400) ;;
		--queues) queues=$(number "$1" "$2" 1 16) ;;
		--device) devargs=,$2 ;;
		--to)
			[[ $2 =~ ^$LINK_ADDRESS$ ]] ||
				die "--to: expected a link address of 20 bytes, as the receiver prints it, found '$2'"
			peer=$2
			;;
		*) die "unknown option '$1'; see './dev rate --help'" ;;
		esac
		shift 2
	done
	[ -n "$peer" ] || [ -z "$senders_option" ] || die "$senders_option is for the sender; add --to"
	eal_options=("${@:2}")
}

# start_testpmd OPTION...: its output, with statistics each second, comes on $from_testpmd.
start_testpmd() {
	local files=--in-memory
	[[ " ${eal_options[*]} " != *" --no-huge "* ]] || files=--no-shconf
	exec {from_testpmd}< <(exec stdbuf -oL dpdk-testpmd --no-pci "$files" -d librte_net_ipoib.so \
		--vdev "net_ipoib$devargs" "${eal_options[@]}" -- --stats-period 1 --no-mlockall \
		--mbuf-size 4352 --total-num-mbufs $((queues * 4096 + 4096)) --rxd 2048 --txd 1024 \
		"$@" 2>&1 </dev/null)
	testpmd=$!
	trap stop_testpmd EXIT
}

stop_testpmd() {
	kill -TERM "$testpmd" 2>/dev/null || return 0
	cat <&"$from_testpmd" >/dev/null
}

# next_second Rx|Tx: sets $packets and $bits to that second's, and passes the driver's log on.
next_second() {
	local line other=()
	while IFS= read -r -u "$from_testpmd" line; do
		if [[ $line =~ $1-pps:\ +([0-9]+)\ +$1-bps:\ +([0-9]+) ]]; then
			packets=${BASH_REMATCH[1]}
			bits=${BASH_REMATCH[2]}
			[ "$packets" -ge "$LEAST_RATE" ] || return 0
			samples+=("$packets $bits")
			printf '%12d packets/s\n' "$packets"
			return
		elif [[ $line =~ ^\ *[RT]X-errors:\ +([1-9][0-9]*) ]]; then
			errors=${BASH_REMATCH[1]}
		elif [[ $line == *'No probed ethernet devices'* ]]; then
			die "there is no port; the messages above say why"
		elif [[ $line == *net_ipoib*:* ]]; then
			say "$line"
			[[ -n $peer || ! $line =~ link\ up.*\ ($LINK_ADDRESS) ]] ||
				echo "On the other host, run: ./dev rate --to ${BASH_REMATCH[1]}"
		else
			other+=("$line")
		fi
	done
	printf '%s\n' "${other[@]}" | tail -n 10 >&2
	die "testpmd ended; its messages above say why. doc/hardware.md lists what it needs"
}

# report VERB: the median leaves out the first and the last second, which are seldom whole.
report() {
	printf '%s\n' "${samples[@]:1:${#samples[@]}-2}" | sort -n |
		awk -v verb="$1" -v middle=$(((${#samples[@]} - 1) / 2)) 'NR == middle {
			printf "%s: %.0f packets/s of %.0f bytes, %.2f Gb/s\n", verb, $1, $2 / $1 / 8, $2 / 1e9 }'
	[ -z "${errors:-}" ] || say "The driver dropped $errors packets."
}

receive() {
	start_testpmd --forward-mode rxonly
	until [ ${#samples[@]} -ge "$LEAST_SECONDS" ] && [ "$packets" -lt "$LEAST_RATE" ]; do
		next_second Rx
	done
	report received
}

send() {
	local second
	devargs+=,peer=$peer
	start_testpmd --forward-mode txonly --txpkts "$size" --nb-cores "$queues" --txq "$queues" \
		--rxq "$queues"
	# testpmd's first statistics have no earlier ones to give a rate against.
	for ((second = 0; second <= seconds; second++)); do
		next_second Tx
	done
	[ ${#samples[@]} -ge "$LEAST_SECONDS" ] ||
		die "next to nothing was sent. Check that the link is up, that the receiver is at that address and in the same partition, and that --size is at most the MTU plus 14"
	report sent
}

parse_options "$@"
if [ -z "$peer" ]; then
	receive
else
	send
fi
