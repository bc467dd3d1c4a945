#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Either side switches its mode under traffic, and Linux returns to its own of our receive queues.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=modes.sh
. "$TOP/test/linux/modes.sh"

SWITCHES=100
PROXIED4=192.0.2.50 ABSENT4=192.0.2.99

# start_host OPTION...: behind a tap, whose queue rides out a pause of testpmd.
start_host() {
	start_tap_host host n2 $OURS4/24 mode=connected "$@"
	add_ipv6 host $OURS6
	forget_neighbors linux
	answers linux $OURS4
	answers linux $OURS6
}

# replies HOST: how many that host's stream has had.
replies() {
	on "$1" grep -c 'bytes from' stream.log || true
}

has_more_replies_than() {
	[ "$(replies "$2")" -gt "$1" ]
}

stream_advances() {
	wait_for "the stream of $1 to go on" has_more_replies_than "$(($(replies "$1") + 1))" "$1"
}

# Several pings meet each mode. More would leave the guest on a busy machine no time to switch.
start_streams() {
	spawn linux stream ping -n -i 0.06 -s 1000 $OURS4
	spawn host stream ping -n -i 0.025 -s 1000 $LINUX6
	stream_advances linux
	stream_advances host
}

# switch_to MODE FLAG: as our_mode, but quicker. It reads what "ip monitor" writes to a pipe.
switch_to() {
	tell "/ipoib/mode,0,$1" >/dev/null
	# shellcheck disable=SC2016 # for the guest's shell
	guest linux sh -c 'while [ "$a$b" != 46 ] && read -r line; do case $line in "$1 "*"lladdr $0:"*) a=4 ;; "$2 "*"lladdr $0:"*) b=6 ;; esac; done <neighbors' \
		"$2" $OURS4 $OURS6 || fail "Linux did not follow us to $1 mode"
}

# end_stream HOST: prints how many pings were answered, lost and answered twice.
end_stream() {
	stream_advances "$1"
	end_spawned "$1" stream
	# shellcheck disable=SC2016 # an awk program
	on "$1" awk -F 'icmp_seq=| ttl' '/bytes from/ { if (seen[$2]++) twice++; else once++; if ($2 + 0 > last) last = $2 + 0 } END { print once, last - once, twice + 0 }' stream.log
}

# our_qpn_at_linux ADDRESS: as its entry for that address of ours has it.
our_qpn_at_linux() {
	guest linux ip -json neighbour show "$1" | jq -er '.[0].lladdr[3:11]'
}

# leads_to QPN ADDRESS COMMAND...: whether Linux has that QPN for the address, after COMMAND.
leads_to() {
	"${@:3}" || true
	[ "$(our_qpn_at_linux "$2")" = "$1" ]
}

# An unsolicited advertisement follows any change of the MAC, even to the same one.
advertise_to_all() {
	# shellcheck disable=SC2016 # for the host's shell
	on host sh -c 'echo 1 >/proc/sys/net/ipv6/conf/eth0/ndisc_notify &&
		ip link set eth0 address "$(cat /sys/class/net/eth0/address)"'
}

# A broadcast could only draw Linux to our first queue, so it must not belong there anyway.
move_linux_off_the_first_queue() {
	while [ "$(our_qpn_at_linux $OURS4)" = "$(link_address_of host | cut -c 4-11)" ]; do
		renew_linux_qp
		linux_up
		answers linux $OURS4
	done
}

softib up
boot_guest linux n1
await_guest linux
linux_mode connected
linux_up
start_host

step "we switch $SWITCHES times, and Linux's neighbour entries follow"
guest linux mkfifo neighbors
spawn linux monitor sh -c 'exec ip monitor neigh 1<>neighbors'
start_streams
for ((i = 0; i < SWITCHES / 2; i++)); do
	switch_to datagram 00
	switch_to connected 80
done
for side in linux host; do
	read -r answered lost twice < <(end_stream $side)
	echo "measured: $side had $answered answers"
	expect_equal "pings of $side that were lost, and answered twice" "$lost $twice" "0 0"
done
end_spawned linux monitor
# Traffic really took both ways, in both directions.
counted ".connections_opened > $((SWITCHES / 4))"
for way in rx tx; do
	counted ".${way}_connected_packets / .${way}_good_packets | . > 0.1 and . < 0.9"
done

step "Linux switches $SWITCHES times, and traffic resumes each time"
start_streams
# With a deadline, ping goes on until it has its answer.
# shellcheck disable=SC2016 # for the guest's shell
GUEST_SECONDS=240 guest linux sh -ec 'for _ in $(seq "$0"); do for mode in datagram connected; do echo $mode >/sys/class/net/ib0/mode; ping -nq -c 1 -i 0.05 -w 30 "$1" >ping.out; done; done' \
	$((SWITCHES / 2)) $OURS4 || fail "traffic did not resume: $(guest linux cat ping.out)"
for side in linux host; do
	read -r answered lost twice < <(end_stream $side)
	echo "measured: $side had $answered answers, and lost $lost"
	expect_equal "pings of $side that were answered twice" "$twice" 0
done
counted ".connections_accepted > $((SWITCHES / 4))"
remove_host host

step "with four queues, Linux's connection leads to its own"
linux_mode datagram
start_host --rxq 4 --txq 4
move_linux_off_the_first_queue
qpn=$(our_qpn_at_linux $OURS4)
first=$(link_address_of host | cut -c 4-11)
linux_mode connected
answers linux $OURS4
uses_connections host $LINUX4
queue=$(ask /ipoib/info,0 | jq -e --arg qpn "$qpn" '[.queue_addresses[][3:11]] | index($qpn)')
expect_equal "queues with a connection from Linux" \
	"$(ask /ipoib/connections,0 | jq -c '[.rows[] | select(.direction == "in" and .state == "up").queue] | unique')" "[$queue]"

# The answer to a probe of its own would tell Linux its queue too.
guest linux sysctl -qw net.ipv{4,6}.neigh.ib0.delay_first_probe_time=3600
for mode in connected datagram; do
	step "in $mode mode, Linux overhears a request or an advertisement, and is told its queue again"
	linux_mode $mode
	answers linux $OURS4
	answers linux $OURS6
	wait_for "a request to draw Linux to the first queue" leads_to "$first" $OURS4 \
		on host "$UNPACKED/bin/busybox" arping -c 1 -w 1 -I eth0 $ABSENT4
	wait_for "Linux to return for IPv4" leads_to "$qpn" $OURS4 answers linux $OURS4
	wait_for "an advertisement to draw Linux to the first queue" \
		leads_to "$first" $OURS6 advertise_to_all
	wait_for "Linux to return for IPv6" leads_to "$qpn" $OURS6 answers linux $OURS6
done

step "our requests name their sender, so Linux answers as a proxy"
guest linux sysctl -qw net.ipv4.conf.ib0.forwarding=1
guest linux ip link set lo up
guest linux ip route add $PROXIED4 dev lo
guest linux ip neighbour add proxy $PROXIED4 dev ib0
for _ in 1 2 3; do
	wait_for "the proxy's answer" on host "$UNPACKED/bin/busybox" arping -f -c 1 -w 1 -I eth0 $PROXIED4
done
remove_host host

stop_guest linux
softib down
