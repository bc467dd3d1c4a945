# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# What the scenarios with a Linux guest share. Sourcing it enters a lab.
# A HOST is the name of a guest or of a namespace. The guest on node n1 is linux.
# shellcheck disable=SC2016 # the quoted scripts are for the host's shell to expand

# shellcheck source=../../devtools/lab.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../devtools/lab.sh"
# shellcheck source=../../devtools/two-gateways.sh
. "$TOP/devtools/two-gateways.sh"
# shellcheck source=../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"
# shellcheck source=../../devtools/guest.sh
. "$TOP/devtools/guest.sh"

LINUX4=192.0.2.1 LINUX6=2001:db8::1
OURS4=192.0.2.2 OURS6=2001:db8::2
# testpmd's lcore never sleeps, and would take as much CPU time as the guest that it waits for.
LCORE_NICENESS=10

# on HOST COMMAND...
on() {
	if [ -p "$LAB/$1.in" ]; then guest "$@"; else ip netns exec "$@"; fi
}

interface_of() {
	if [ "$1" = linux ]; then echo ib0; else echo eth0; fi
}

# spawn HOST NAME COMMAND...: runs COMMAND there in the background, with its output in NAME.log.
spawn() {
	on "$1" sh -c ': >"$0.log"; "$@" >>"$0.log" 2>&1 & echo $! >"$0.pid"' "${@:2}"
}

# end_spawned HOST NAME
end_spawned() {
	on "$1" sh -c 'kill "$(cat "$0.pid")"' "$2"
}

# shows EXTENDED_REGEX HOST COMMAND...: waits until a line of COMMAND's output matches.
shows() {
	wait_for "'$1' from '${*:3}' on $2" output_matches "$@"
}

output_matches() {
	local output
	output=$(on "${@:2}")
	echo "$output"
	grep -Eq -- "$1" <<<"$output"
}

# timed WHAT COMMAND...: prints how long COMMAND took. A busy machine allows no limit on that.
timed() {
	local before=${EPOCHREALTIME/./}
	"${@:2}"
	echo "measured: $1 after $(((${EPOCHREALTIME/./} - before) / 1000)) ms"
}

# answers HOST PING_ARGUMENT...: one ping, which must be answered the first time.
answers() {
	on "$1" ping -nq -c 1 -W "$WAIT_SECONDS" "${@:2}" || fail "no answer to 'ping ${*:2}' on $1"
}

# answers_soon HOST PING_ARGUMENT...: for when the first ones may meet a fabric that is changing.
answers_soon() {
	wait_for "an answer to 'ping ${*:2}' on $1" on "$1" ping -nq -c 1 -W 1 "${@:2}"
}

# unreachable HOST PING_ARGUMENT...: the host must give up on finding that neighbour.
unreachable() {
	expect_failure 'Destination Host Unreachable' on "$1" ping -n -c 1 -W "$WAIT_SECONDS" "${@:2}"
}

# forget_neighbors HOST...
forget_neighbors() {
	local host
	for host; do
		on "$host" ip neighbour flush all
	done
}

# add_ipv6 HOST ADDRESS: returns once duplicate address detection has passed.
add_ipv6() {
	on "$1" ip address add "$2/64" dev "$(interface_of "$1")"
	shows "inet6 $2/" "$1" ip -6 address show -tentative
}

linux_up() {
	guest_link_up linux ib0 "$LINUX4/24"
	add_ipv6 linux "$LINUX6"
}

# IPoIB's module makes a new QP when it is loaded, as after a reboot. ib0 is then down and bare.
renew_linux_qp() {
	local old
	old=$(guest linux cat /sys/class/net/ib0/address)
	guest linux sh -c 'rmmod ib_ipoib && insmod /modules/*ib_ipoib.ko'
	[ "$(guest linux cat /sys/class/net/ib0/address)" != "$old" ] || fail "Linux kept its QPN"
}

# link_address_of PROGRAM: as its port logs it.
link_address_of() {
	logged "$1" 'link up: address'
	grep -Eo '[08]0(:[0-9a-f]{2}){19}' "$LAB/$1.log" | tail -n 1
}

# start_pcap_host NAME NODE ADDRESS/LENGTH MTU [DEVARGS [OPTION...]]
# As start_tap_host, but through net_pcap, which takes long frames.
start_pcap_host() {
	local name=$1 node=$2 mtu=$4 devargs=${5:+,$5} mac
	add_host "$name" "$3"
	ip link set "$name" mtu "$mtu"
	ip -n "$name" link set eth0 mtu "$mtu"
	mac=$(ip -n "$name" -json link show eth0 | jq -r '.[0].address')
	start_testpmd "$name" "$node" -a mlx5 --vdev "net_ipoib,mac=$mac$devargs" \
		--vdev "net_pcap0,iface=$name" -- --forward-mode=io --max-pkt-len $((mtu + 18)) "${@:6}"
	logged "$name" 'link up'
}

# remove_host NAME: ends a namespace and the testpmd in front of it.
remove_host() {
	[ ! -e "/proc/sys/net/ipv4/conf/$1" ] || ip link delete "$1"
	stop_testpmd "$1"
	ip netns delete "$1"
}

# payloads_around MTU ADDRESS: the sizes of ICMP or UDP payload that bring a packet near the MTU.
payloads_around() {
	local largest=$(($1 - 28))
	[[ $2 != *:* ]] || largest=$(($1 - 48))
	seq $((largest - 8)) $((largest + 8))
}

# pings_around MTU HOST ADDRESS: each must be answered, the longer ones in fragments.
pings_around() {
	local sizes
	mapfile -t sizes < <(payloads_around "$1" "$3")
	on "$2" sh -c 'for size; do ping -nq -c 1 -W 30 -s "$size" "$0" >ping.out || exit; done' \
		"$3" "${sizes[@]}" || fail "pings from $2: $(on "$2" cat ping.out)"
	answers "$2" -M 'do' -s "${sizes[8]}" "$3"
}

# transfer FROM_HOST TO_HOST TO_ADDRESS: random data over TCP, which must arrive intact.
transfer() {
	local address=$3
	[[ $address != *:* ]] || address=[$address]
	on "$1" sh -c 'head -c 1000000 /dev/urandom >sent'
	spawn "$2" receiver socat -d -d -u TCP6-LISTEN:5001,reuseaddr CREATE:received
	shows 'listening on' "$2" cat receiver.log
	on "$1" socat -u OPEN:sent "TCP:$address:5001"
	shows 'exiting with status 0' "$2" cat receiver.log
	expect_equal "checksum from $1 to $3" "$(on "$2" sh -c 'md5sum <received')" \
		"$(on "$1" sh -c 'md5sum <sent')"
}

# multicast_around MTU FROM_HOST TO_HOST GROUP: a datagram of each size must arrive intact.
multicast_around() {
	local from=$2 to=$3 group=$4 version=4 join=ip-add-membership target sizes first few sum
	[[ $group != *:* ]] || version=6 join=ipv6-join-group group=[$group]
	target=UDP$version-SENDTO:$group:5002,so-bindtodevice=$(interface_of "$from")
	spawn "$to" member socat -d -d -u \
		"UDP$version-RECV:5002,reuseaddr,$join=$group:$(interface_of "$to")" CREATE:received
	shows 'starting data transfer' "$to" cat member.log
	on "$from" sh -c 'head -c 8192 /dev/urandom >sent'
	# Until both joins have gone through, the fabric has nowhere to take a datagram.
	wait_for "a first datagram to $group" probe_group "$from" "$to" "$target"

	mapfile -t sizes < <(payloads_around "$1" "$group")
	# A few at a time: net_pcap's ring is short, and on a busy machine testpmd may wait for a CPU.
	for ((first = 0; first < ${#sizes[@]}; first += 3)); do
		few=("${sizes[@]:first:3}")
		on "$from" sh -c 'for size; do socat -u "OPEN:sent,readbytes=$size" "$0" || exit; done' \
			"$target" "${few[@]}"
		sum=$(on "$from" sh -c 'for size; do head -c "$size" sent; done | md5sum' sh "${few[@]}")
		shows "$sum" "$to" sh -c 'tail -c $(($0)) received | md5sum' "$(IFS=+ && echo "${few[*]}")"
	done
	end_spawned "$to" member
}

probe_group() {
	on "$1" socat -u OPEN:sent,readbytes=1 "$3" && on "$2" test -s received
}

# exchange_everything MTU HOST: ping, TCP and multicast between Linux and HOST, both ways.
exchange_everything() {
	local mtu=$1 host=$2
	exchange_family "$mtu" "$host" "$LINUX4" "$OURS4" 233.252.0.
	exchange_family "$mtu" "$host" "$LINUX6" "$OURS6" ff0e::db8:0:
}

# exchange_family MTU HOST LINUX_ADDRESS HOST_ADDRESS START_OF_GROUPS
exchange_family() {
	step "ping, TCP and multicast between $3 and $4 at MTU $1"
	pings_around "$1" linux "$4"
	pings_around "$1" "$2" "$3"
	transfer linux "$2" "$4"
	transfer "$2" linux "$3"
	multicast_around "$1" linux "$2" "${5}1"
	multicast_around "$1" "$2" linux "${5}2"
}

forget_path_mtus() {
	on "$1" sh -c 'ip -4 route flush cache; ip -6 route flush cache'
}
