#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Three gateways under FRR, with Linux on the fabric and a server behind an Ethernet router. Flows
# go on through a flood, 100,000 routes, a gateway's maintenance and a gateway's death.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

GATEWAYS=(gw1 gw2 gw3)
ROUTES=100000
FRR_LIBRARIES=$(echo "$UNPACKED"/usr/lib/*/frr)

# What FRR's package would have set up, in this lab alone.
prepare_frr() {
	printf 'root:x:0:\nfrrvty:x:0:root\n' >group
	mount --bind group /etc/group
	mkdir pam.d
	printf '%s required pam_rootok.so\n' auth account >pam.d/frr
	mount --bind pam.d /etc/pam.d
	mount -t tmpfs lab /var/tmp
	export LD_LIBRARY_PATH+=:$FRR_LIBRARIES
	: >vtysh.conf
}

# start_frr MACHINE FILE
start_frr() {
	local daemon config=/dev/null
	rm -rf "$1.frr"
	mkdir "$1.frr"
	for daemon in zebra bgpd; do
		start "$1-$daemon" ip netns exec "$1" "$UNPACKED/usr/lib/frr/$daemon" -u root -g root -P 0 \
			--log stdout -f "$config" --vty_socket "$LAB/$1.frr" -z "$LAB/$1.frr/zebra" \
			-i "$LAB/$1.frr/$daemon.pid"
		wait_for "$daemon on $1" test -S "$1.frr/$daemon.vty"
		config=$TOP/config/frr/$2
	done
}

# vty MACHINE COMMAND...
vty() {
	local command options=()
	for command in "${@:2}"; do
		options+=(-c "$command")
	done
	vtysh --config_dir "$LAB" --vty_socket "$LAB/$1.frr" "${options[@]}"
}

# router_uses NUMBER...: waits until its route to the fabric has just those gateways.
router_uses() {
	wait_for "the router to use the gateways $*" has_hops "$*"
}

has_hops() {
	ip -n router -json route show 192.0.2.0/24 |
		jq -e --arg hops "$1" '[.. | .gateway? // empty | .[-1:]] | sort | join(" ") == $hops'
}

has_addresses() {
	local held
	held=$(shared_addresses "$1") && [ "$held" = "$2" ]
}

has_own_address() {
	has_addresses "$1" "192.0.2.${1#gw}"
}

# bring_in gwN: routes first, and then the hosts' traffic.
bring_in() {
	launch "$1"
	start_frr "$1" gateway.conf
	wait_for "BGP's route on $1" ctl_holds "$1" routes '.destination == "203.0.113.0/24" and .type == "kernel"'
	start_keepalived "$1" three.conf
}

all_in_service() {
	local gateway
	router_uses 1 2 3
	for gateway in "${GATEWAYS[@]}"; do
		wait_for "$gateway to have its own address" has_own_address "$gateway"
	done
}

# Finds a server address for each way in and each way out, and names the flow after its gateways.
choose_flows() {
	local host inward outward
	guest linux sh -c "seq 2 200 | sed 's/^/route get 203.0.113./; s/\$/ from $CLIENT4/' | ip -oneline -batch -" |
		awk '{ print $1, $5 }' >ways-out
	while read -r host outward; do
		inward=$(ip -n router route get $CLIENT4 from "$host" iif lan | awk '{ print $5; exit }')
		FLOWS[${inward: -1}${outward: -1}]=$host
		[ ${#FLOWS[@]} -lt 9 ] || return 0
	done <ways-out
	fail "the flows take only these pairs of gateways: ${!FLOWS[*]}"
}

start_flows() {
	local flow
	for flow in "${!FLOWS[@]}"; do
		ip -n server address add "${FLOWS[$flow]}/32" dev eth0
		answers server -I "${FLOWS[$flow]}" $CLIENT4 >/dev/null
		start "flow$flow" ip netns exec server ping -n -i 0.05 -I "${FLOWS[$flow]}" $CLIENT4
	done
}

# goes_on FLOW...: waits for eight more answers in each.
goes_on() {
	local flow
	local -A seen
	for flow; do
		seen[$flow]=$(grep -c 'bytes from' "flow$flow.log" || true)
	done
	for flow; do
		wait_for "flow $flow to go on" awk "/bytes from/ { n++ } END { exit n < ${seen[$flow]} + 8 }" "flow$flow.log"
	done
}

# lost FLOW: the numbers of the pings that got no answer. The last few may be on their way.
lost() {
	awk -F 'icmp_seq=' '/bytes from/ { got[$2 + 0]; last = $2 + 0 }
		END { for (i = 1; i < last - 5; i++) if (!(i in got)) printf "%d ", i }' "flow$1.log"
}

# lost_nothing FLOW...
lost_nothing() {
	local flow gateway
	goes_on "$@"
	for flow; do
		[ -n "$(lost "$flow")" ] || continue
		for gateway in "${GATEWAYS[@]}"; do
			ctl "$gateway" stats | grep -v ' 0$' >"$gateway-stats.log" || true
		done
		fail "flow $flow lost the pings $(lost "$flow")"
	done
}

# carries gwN: waits until it has forwarded 50 more packets each way. VRRP and BGP do not count.
carries() {
	local interface own='.counters | .tx_packets - .from_host'
	for interface in ib0 eth0; do
		counted "$1" $interface "($own) > $(counter "$1" $interface "$own") + 50"
	done
}

sessions_dropped() {
	vty "$1" 'show bgp neighbors json' | jq '.[].connectionsDropped'
}

# many_routes add|delete: half of each IP version, a third of them multipath. Two cover the server.
many_routes() {
	awk -v verb="$1" -v count=$ROUTES 'BEGIN {
		for (i = 0; i < count; i++) {
			n = int(i / 2)
			to = i % 2 ? sprintf("2001:db8:f%03x:%x::/64", n / 256, n % 256) \
				: sprintf("10.%d.%d.0/24", n / 256, n % 256)
			hop = i % 2 ? "2001:db8:1::" : "198.51.100."
			if (i == count / 2 || i == count / 2 + 1)
				to = "203.0.113." i % 2 * 128 "/25"
			if (to ~ /^203/)
				print "route", verb, to, "via 198.51.100.254"
			else if (i % 3)
				print "route", verb, to, "via", hop 254
			else
				print "route", verb, to, "nexthop via", hop 254, "nexthop via", hop 253
		} }' | ip -n gw1 -batch -
}

mirror_has() {
	wait_for "$1 routes in the mirror" ctl_holds gw1 host ".current and .routes == $1 and .skipped == 0"
}

resident_mib() {
	awk '/^VmRSS/ { print int($2 / 1024) }' "/proc/${LAB_PIDS[gw1]}/status"
}

softib up
boot_guest linux n4
prepare_frr
add_switched_host router 198.51.100.254/24
add_switched_host stranger 198.51.100.253/24
add_host server 203.0.113.253/24 203.0.113.254
ip link set server netns router name lan
ip -n router address add 203.0.113.254/24 dev lan
ip -n router link set lan up
set_kernel router ipv4/ip_forward 1
start_frr router router.conf
for gateway in "${GATEWAYS[@]}"; do
	add_machine "$gateway"
	bring_in "$gateway"
done
client_up
guest linux ip route add default nexthop via 192.0.2.1 nexthop via 192.0.2.2 nexthop via 192.0.2.3

step "all three announce the fabric's subnet, and flows spread over them both ways"
all_in_service
declare -A FLOWS=()
choose_flows
start_flows
for gateway in "${GATEWAYS[@]}"; do
	carries "$gateway"
done

step "a flood at a gateway's own address harms neither BGP nor forwarding"
dropped=$(sessions_dropped gw1)
flood router gw1 >/dev/null
expect_equal "BGP sessions dropped" "$(sessions_dropped gw1)" "$dropped"
lost_nothing "${!FLOWS[@]}"

step "$ROUTES routes come and go while traffic runs"
# This one goes in and out through gw1, as fast as it is answered.
start flow0 ip netns exec server ping -n -A -i 0.002 -I "${FLOWS[11]}" $CLIENT4
memory=$(resident_mib)
timed "the kernel had them" many_routes add
timed "then the gateway had them all" mirror_has $((ROUTES + 1))
echo "measured: they take $(($(resident_mib) - memory)) MiB"
ctl gw1 host
ctl gw1 routes | awk '$5 == "kernel" { print $1, $2 }' | sort >mirrored
{ ip -n gw1 -4 route && ip -n gw1 -6 route; } |
	awk '$1 != "nexthop" { to = $1 } match($0, /via [^ ]+/) { print to, substr($0, RSTART + 4, RLENGTH - 4) }' |
	sort >kernel
cmp mirrored kernel || fail "the gateway's routes are not the kernel's"
carries gw1
many_routes delete
mirror_has 1
lost_nothing 0 "${!FLOWS[@]}"
kill "${LAB_PIDS[flow0]}"
echo "measured: $(grep -c 'bytes from' flow0.log) pings crossed it meanwhile in one flow"

step "one is drained, restarted and returned, and no flow loses a packet"
vty gw2 configure 'router bgp' 'bgp graceful-shutdown'
stop gw2-vrrp
timed "the router had left it" router_uses 1 3
shows "$(link_address gw3 ib0)" linux ip neighbour show 192.0.2.2
goes_on "${!FLOWS[@]}"
stop gw2-bgpd
stop gw2-zebra
stop_gateway gw2
goes_on "${!FLOWS[@]}"
bring_in gw2
all_in_service
carries gw2
lost_nothing "${!FLOWS[@]}"

step "one is killed: the flows on the others lose no packet, and its own move"
kill_hard gw3
timed "the router had left it" router_uses 1 2
goes_on "${!FLOWS[@]}"
lost_nothing 11 12 21 22
for flow in 13 31 33; do
	echo "measured: the flow in through gw${flow::1} and out through gw${flow:1} lost $(lost $flow | wc -w) pings, of 20 a second"
done
[ -n "$(lost 33)" ] || fail "flow 33 was not on gw3"

step "one that loses its BGP session hands over its addresses, until it has routes again"
vty gw2 configure 'router bgp' 'neighbor 198.51.100.254 shutdown'
timed "the other had them all" wait_for "gw1 to have all addresses" has_addresses gw1 '192.0.2.1 192.0.2.2 192.0.2.3'
wait_for "gw2 to have no address" has_addresses gw2 ''
goes_on "${!FLOWS[@]}"
vty gw2 configure 'router bgp' 'no neighbor 198.51.100.254 shutdown'
router_uses 1 2
wait_for "gw2 to have its own address" has_own_address gw2

step "one that loses InfiniBand withdraws the subnet"
softib link n2 down
timed "the router had left it" router_uses 1
goes_on "${!FLOWS[@]}"
lost_nothing 11

stop_gateway gw1
stop_gateway gw2
stop_guest linux
softib down
