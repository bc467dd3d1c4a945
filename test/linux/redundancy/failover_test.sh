#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Two gateways under keepalived, and one TCP connection from Linux that outlives each failure.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

SERVER4=198.51.100.2 SERVER6=2001:db8:1::2
SHARED='192.0.2.1 198.51.100.1 2001:db8:1::1 2001:db8::1 fe80::1 fe80::1'
# The aim is 3 s. This leaves a loaded machine two more of TCP's doubling timeouts.
LONGEST_PAUSE_MS=14000

# Sets active and standby, if one gateway has all the addresses and the other is ready to take them.
roles_are_settled() {
	active=gw1 standby=gw2
	[ -n "$(shared_addresses gw1)" ] || active=gw2 standby=gw1
	has_all $active && [ -z "$(shared_addresses $standby)" ] && all_usable $standby &&
		awk '/Entering .* STATE/ { state[$(NF - 3 - /init/)] = $0 }
			END { for (name in state) n += state[name] ~ /BACKUP/; exit n != 4 }' "$standby-vrrp.log"
}

# The server sends a numbered line every 10 ms. Linux returns it, and the server notes when.
start_transfer() {
	mkfifo tick
	cat >talk.sh <<-'EOF'
		for ((line = 1; ; line++)); do
			printf '%d %1000s.\n' $line '' || exit
			read -rt 0.01 <>tick
		done &
		while read -r line _; do
			echo "$line ${EPOCHREALTIME/./}"
		done >returned
	EOF
	start server ip netns exec server socat -d -d TCP-LISTEN:5001,nodelay 'EXEC:bash talk.sh'
	logged server 'listening on'
	spawn linux client socat TCP:$SERVER4:5001,nodelay PIPE
	wait_for "the transfer to start" test -s returned
}

# Waits until a line that is sent from now on has come back.
transfer_goes_on() {
	local now=${EPOCHREALTIME/./}
	# shellcheck disable=SC2016 # for awk
	wait_for "the transfer to go on" awk -v now="$now" '
		$2 > now && $2 - last > 5000 { paced++ } { last = $2 } END { exit paced < 30 }' returned
}

# survives WHAT COMMAND...: the standby must take over when COMMAND has hit the active gateway.
survives() {
	local from pause
	step "$1"
	wait_for "one active gateway and one standby" roles_are_settled
	transfer_goes_on
	from=$(wc -l <returned)
	"${@:2}"
	wait_for "$standby to take over" has_all "$standby"
	transfer_goes_on
	pause=$(awk -v from="$from" 'NR > from && $2 - last > pause { pause = $2 - last }
		{ last = $2 } END { print int(pause / 1000) }' returned)
	echo "measured: $1: TCP paused for $pause ms"
	((pause < LONGEST_PAUSE_MS)) || fail "that is too long"
	answers_soon linux $SERVER6
}

has_all() {
	[ "$(shared_addresses "$1")" = "$SHARED" ]
}

# answers_alone gwN OTHER INTERFACE HOST ADDRESS: the other gateway must hear the request, and let it be.
answers_alone() {
	local heard replies
	wait_for "$2 to give up its addresses" ctl_holds "$2" host 'all(.host_interfaces[]; .addresses == [])'
	heard=$(counter "$2" "$3" .counters.arp_received)
	replies=$(counter "$2" "$3" .counters.arp_replies_sent)
	on "$4" ip neighbour flush "$5"
	answers "$4" "$5"
	counted "$2" "$3" ".counters.arp_received > $heard"
	expect_equal "ARP replies of $2 on $3" "$(counter "$2" "$3" .counters.arp_replies_sent)" "$replies"
	expect_match "$4's neighbour" "$(on "$4" ip neighbour show "$5")" "$(link_address "$1" "$3")"
}

# Tried again, because on a starved machine the roles may change meanwhile.
only_the_active_one_answers() {
	wait_for "one gateway alone to answer" one_answers_on_both_sides
}

one_answers_on_both_sides() (
	roles_are_settled || exit
	answers_alone $active $standby ib0 linux 192.0.2.1
	answers_alone $active $standby eth0 server 198.51.100.1
)

# Both hosts ignore announcements until the first has gone by. They are then told with few programs,
# because the time that this takes is part of the pause.
crash_unheard() {
	local old_mac old_gid
	old_gid=$(link_address "$active" ib0)
	old_mac=$(link_address "$active" eth0)
	set_kernel linux ipv4/conf/ib0/drop_gratuitous_arp 1
	set_kernel server ipv4/conf/eth0/drop_gratuitous_arp 1
	kill_hard "$active"
	wait_for "the first announcements" has_both_ipv4_addresses "$standby"
	on linux sh -c 'ip -4 neighbour; echo 0 >/proc/sys/net/ipv4/conf/ib0/drop_gratuitous_arp' >cached-ib &
	on server sh -c 'cat /proc/net/arp; echo 0 >/proc/sys/net/ipv4/conf/eth0/drop_gratuitous_arp' >cached
	wait $!
	expect_match "the server's neighbours" "$(<cached)" "^198.51.100.1 .* $old_mac "
	expect_match "Linux's neighbours" "$(<cached-ib)" "^192.0.2.1 .*$old_gid "
}

has_both_ipv4_addresses() {
	[[ $(ctl "$1" host) == *' 192.0.2.1/'*' 198.51.100.1/'* ]]
}

# A starved machine can make VRRP fail over too, so one undisturbed run is enough.
standby_hears_through_a_flood() {
	local changes
	roles_are_settled || return
	changes=$(grep -c Entering "$standby-vrrp.log")
	flood server $standby || return
	[ "$(grep -c Entering "$standby-vrrp.log")" = "$changes" ]
}

# Stops gw2 and fills its rings, so that it will never learn of a takeover. softib has a ring for
# each sender, and the tap one for each queue.
stop_gw2_unhearing() {
	answers server 198.51.100.12
	kill -STOP "${LAB_PIDS[gw2]}"
	ip -n gw2 link set cable txqueuelen 10
	on server bash -c 'for _ in {1..200}; do echo >/dev/udp/198.51.100.12/9; done'
	expect_failure '^1000 packets transmitted' \
		on gw1 ping -q -b -s 1900 -i 0.002 -c 1000 -W 0.1 192.0.2.255
}

advertisements_heard() {
	# shellcheck disable=SC2016 # for awk
	on server awk '$1 == "Icmp6InNeighborAdvertisements" { print $2 }' /proc/net/snmp6
}

has_heard() {
	(($(advertisements_heard) >= $1))
}

# hosts_use gwN: waits until both hosts have cached it for their routers of both IP versions.
hosts_use() {
	local router
	for router in 192.0.2.1 fe80::1; do
		shows "$(link_address "$1" ib0)" linux ip neighbour show $router
	done
	for router in 198.51.100.1 fe80::1; do
		shows "$(link_address "$1" eth0)" server ip neighbour show $router
	done
}

# becomes_master gwN FILE: returns when the first ten announcements of both IPv6 addresses are over.
becomes_master() {
	local heard
	heard=$(advertisements_heard)
	start_keepalived "$@"
	wait_for "$1 to be the master" has_all "$1"
	hosts_use "$1"
	wait_for "the announcements of $1" has_heard $((heard + 2 * 10))
}

crash_active() {
	kill_hard "$active"
}

# set_cable ib0|eth0 up|down: the active gateway's.
set_cable() {
	if [ "$1" = ib0 ]; then softib link "n${active#gw}" "$2"; else ip -n "$active" link set cable "$2"; fi
}

softib up
boot_guest linux n4
add_switched_host server $SERVER4/24 198.51.100.1
ip -n server address add $SERVER6/64 dev eth0 nodad
ip -n server route add default via fe80::1 dev eth0
for gateway in gw1 gw2; do
	add_machine $gateway
	launch $gateway
done
client_up
guest linux ip route add default via 192.0.2.1
guest linux ip route add default via fe80::1 dev ib0
# So that nothing but an announcement can correct a host in time.
for version in ipv4 ipv6; do
	set_kernel linux $version/neigh/ib0/delay_first_probe_time 600
	set_kernel server $version/neigh/eth0/delay_first_probe_time 600
done
for gateway in gw1 gw2; do
	start_keepalived $gateway pair.conf
done

step "one gateway gets the addresses, and it alone answers for them"
only_the_active_one_answers
answers linux $SERVER6
start_transfer

step "a flood at the standby's own address does not keep VRRP from it"
wait_for "a flood with no change of state" standby_hears_through_a_flood

survives "the active gateway is killed" crash_active
launch "$active"
only_the_active_one_answers

survives "it loses InfiniBand" set_cable ib0 down
answers_alone "$standby" "$active" eth0 server 198.51.100.1
set_cable ib0 up

survives "it loses Ethernet" set_cable eth0 down
answers_alone "$standby" "$active" ib0 linux 192.0.2.1
set_cable eth0 up

step "keepalived alone is killed: its gateway gives up the addresses that it has left"
wait_for "one active gateway and one standby" roles_are_settled
kill -STOP "${LAB_PIDS[$active-vrrp]}"
kill -KILL "$(cat "$active-vrrp.pid")"
kill_hard "$active-vrrp"
wait_for "$standby to take over" has_all "$standby"
expect_match "the twin" "$(ip -n "$active" address show fwd-ib0)" ' 192.0.2.1/'
logged "$active" 'another router advertises 192.0.2.1,'
answers_alone "$standby" "$active" ib0 linux 192.0.2.1
answers_alone "$standby" "$active" eth0 server 198.51.100.1
transfer_goes_on
rm "$active"{,-vrrp}.pid
start_keepalived "$active" pair.conf
only_the_active_one_answers

survives "the active gateway is killed, and the first announcement is lost" crash_unheard

step "the transfer has every line, in order"
expect_equal "the first wrong line" "$(awk '$1 != NR { print; exit }' returned)" ""

step "a master that was stopped while its rings overflowed wins again, and the hosts return to it"
launch "$active"
stop gw1-vrrp
stop gw2-vrrp
becomes_master gw2 pair.conf
stop_gw2_unhearing
sed 's/^\tnopreempt/\tpriority 50/' "$TOP/config/keepalived/pair.conf" >lesser.conf
becomes_master gw1 "$LAB/lesser.conf"
kill -CONT "${LAB_PIDS[gw2]}"
ip -n gw2 link set cable txqueuelen 30000
wait_for "gw1 to give way" ctl_holds gw1 host 'all(.host_interfaces[]; .addresses == [])'
timed "the hosts had returned" hosts_use gw2
stop gw1-vrrp
stop_gateway gw1
answers_soon linux $SERVER4
answers_soon linux $SERVER6

stop gw2-vrrp
stop_gateway gw2
stop_guest linux
softib down
