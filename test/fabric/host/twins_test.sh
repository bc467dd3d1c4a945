#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Host interfaces against the real kernel: its traffic, its addresses and every form of its routes.
# shellcheck source=../gateway/helpers.sh
. "$(dirname "$0")/../gateway/helpers.sh"

# mirrors DESTINATION HOPS: waits until the kernel's route has these hops; '' for no such route.
mirrors() {
	wait_for "$1 to go via '$2'" has_hops "$@"
}

has_hops() {
	ctl gw --json routes | jq -e --arg to "$1" --arg hops "$2" '[.routes[] |
		select(.type == "kernel" and .destination == $to) | [.next_hops[].via] |
		if . == [] then "nowhere" else sort | join(" ") end] | join(",") |
		if . == $hops then true else ., false end'
}

# refuses DESTINATION KIND
refuses() {
	wait_for "$1 to be $2" ctl_holds gw routes ".destination == \"$1\" and .refusal == \"$2\""
}

host_is() {
	wait_for "$1" ctl_holds gw host "$1"
}

# holds INTERFACE ADDRESS/LENGTH: waits until the kernel has it.
holds() {
	wait_for "$2 on $1" sh -c "ip address show dev $1 | grep -F ' $2 '"
}

# serves HOST ADDRESS: a megabyte to a program of this kernel and back.
serves() {
	head -c 1000000 /dev/urandom >sent
	on "$1" socat -t "$WAIT_SECONDS" - "TCP:$2:5001" <sent >received
	cmp sent received || fail "$2 echoed something else"
}

ethernet_gateway 2
sed -i 's|^address = 198.51.100.1/24|&\nhost_interface = west|' gw.ini
printf '%s\n' 'address = 2001:db8::1/64' 'host_interface = east' 'mtu = 1400' \
	'[host]' 'rate = 100000' '[metrics]' 'listen = 127.0.0.1:9464' >>gw.ini
echo 0 | tee /proc/sys/net/ipv4/conf/*/{arp_ignore,arp_announce,rp_filter} >/dev/null
ip -n h2 link set eth0 mtu 1400
ip -n h2 address add 2001:db8::2/64 dev eth0 nodad
ip -n h2 address add 10.0.0.1/32 dev lo

step "--check asks for no sysctl"
expect_match --check "$(ipoib-fwd --config gw.ini --check)" '^ok     host interfaces'

step "a twin that cannot be made stops the start, with the cause"
sed 's/= east/= h1/' gw.ini >taken.ini
expect_failure 'host_interface h1: the kernel has an interface of that name' \
	ipoib-fwd --config taken.ini --socket taken.sock
sed -E 's/net_af_packet(.),.*/net_null\1/; /^listen/d' gw.ini >powerless.ini
expect_failure 'host_interface west: .*CAP_NET_ADMIN' \
	setpriv --bounding-set -net_admin ipoib-fwd --config powerless.ini --socket taken.sock

step "twins have their interfaces' addresses and MTUs, and carry the kernel's traffic"
start_gateway gw
addresses_ready gw
expect_equal addresses "$(ip -json address show east | jq -c '.[0] | [.mtu,
	([.addr_info[] | "\(.local)/\(.prefixlen)"] | sort)]')" \
	"$(ctl gw --json interfaces | jq -c '.interfaces[1] | [.mtu, (.addresses | sort)]')"
start echo socat -d -d -t "$WAIT_SECONDS" TCP6-LISTEN:5001,fork EXEC:cat
logged echo 'listening on'
serves h1 198.51.100.1
serves h1 203.0.113.1
serves h2 '[2001:db8::1]'
ping -n -c 1 -W "$WAIT_SECONDS" $HOST2
answers h2 -s 3000 2001:db8::1

step "the kernel sees the cables too, but gets each packet once"
start sink socat -d -d -u UDP6-RECV:5002 CREATE:sunk
logged sink 'starting data transfer'
on h2 bash -c 'echo one >/dev/udp/203.0.113.1/5002; echo two >/dev/udp/2001:db8::1/5002'
serves h2 203.0.113.1
serves h2 '[2001:db8::1]'
expect_equal datagrams "$(sort sunk | paste -s)" $'one\ttwo'

step "a kernel interface on the same link claims no address of a twin, and keeps the machine's others"
ip link add beside link h2 up type macvlan
ip address add 203.0.113.77/25 dev beside
ip address add 203.0.113.78/32 dev lo
ip address add 203.0.113.99/24 dev east
host_is '.current and .host_interfaces[1].addresses == ["203.0.113.99/24"]'
kill -STOP "${LAB_PIDS[gw]}"
ip -n h2 neighbour flush all
echo | socat -u - UDP:$HOST2:9,bind=203.0.113.99
wait_for "the kernel's request" sh -c 'ip -n h2 neighbour show 203.0.113.77 | grep lladdr'
refused 'Destination Host Unreachable' h2 203.0.113.99
answers h2 203.0.113.78
kill -CONT "${LAB_PIDS[gw]}"

step "strict reverse-path filtering drops nothing because of that interface"
echo 1 >/proc/sys/net/ipv4/conf/all/rp_filter
ip -n h2 neighbour flush all
on h2 bash -c 'echo three >/dev/udp/203.0.113.1/5002'
wait_for "the datagram" grep three sunk
echo 0 >/proc/sys/net/ipv4/conf/all/rp_filter
ip link delete beside
ip address delete 203.0.113.78/32 dev lo
ip address delete 203.0.113.99/24 dev east

step "an address that the kernel gets is the gateway's, until the kernel gives it up"
ip address add 203.0.113.100/32 dev east
ip address add 2001:db8::100/64 dev east
ip address add 198.51.100.9/32 dev east
host_is '.host_interfaces[1].addresses == ["203.0.113.100/24", "2001:db8::100/64"]'
serves h2 203.0.113.100
serves h2 '[2001:db8::100]'
expect_match "ipoibctl host" "$(ctl gw host)" '^skipped_address +198.51.100.9/32: it overlaps'
logged gw 'not mirrored: 198.51.100.9/32'
ip address delete 198.51.100.9/32 dev east
ip address delete 203.0.113.100/32 dev east
host_is '.host_interfaces[1].addresses == ["2001:db8::100/64"] and .skipped == 0'
ip -n h2 neighbour flush all
refused 'Destination Host Unreachable' h2 203.0.113.100

step "routes: plain, through IPv6, replaced, appended, refusing"
refused 'Net Unreachable' h1 10.0.0.1
ip route add 10.0.0.0/8 via inet6 2001:db8::2 dev east metric 30
mirrors 10.0.0.0/8 2001:db8::2
answers h1 10.0.0.1
ip route add 10.0.0.0/8 via 203.0.113.3 metric 20
mirrors 10.0.0.0/8 203.0.113.3
ip route append 10.0.0.0/8 via 203.0.113.4 metric 20
ip route delete 10.0.0.0/8 via 203.0.113.3 metric 20
mirrors 10.0.0.0/8 203.0.113.4
ip route replace 10.0.0.0/8 dev lo metric 20
mirrors 10.0.0.0/8 2001:db8::2
ip route add unreachable 10.0.0.0/24
mirrors 10.0.0.0/24 nowhere
expect_match routes "$(ctl gw routes)" '^10.0.0.0/24 +- +- +main +kernel \(unreachable\)$'
refused 'Net Unreachable' h1 10.0.0.1
ip route replace prohibit 10.0.0.0/24
refuses 10.0.0.0/24 prohibit
ip route replace blackhole 10.0.0.0/24
refuses 10.0.0.0/24 blackhole
ip route delete 10.0.0.0/24
ip route add prohibit 2001:db8:7::/48
refuses 2001:db8:7::/48 prohibit
ip -6 nexthop add id 7 blackhole
ip route replace 2001:db8:7::/48 nhid 7
refuses 2001:db8:7::/48 blackhole
ip nexthop delete id 7

step "routes that the gateway does not follow are counted and named"
ip route add 172.16.0.0/16 dev east
ip route add 172.17.0.0/16 via $HOST2 table 100
ip route add 172.18.0.0/16 tos 8 via $HOST2
ip route add 10.7.0.0/16 dev lo
host_is '[.first_ignored[].prefix] == ["10.0.0.0/8", "172.16.0.0/16", "172.17.0.0/16", "172.18.0.0/16"] and
	.ignored == 4 and [.first_skipped[].prefix] == ["10.7.0.0/16"]'
logged gw 'not mirrored: 10.7.0.0/16: .* takes a shorter prefix'
expect_match "ipoibctl host" "$(ctl gw host)" '^ignored_route +172.16.0.0/16: it names no router'
expect_match metrics "$(curl -sS http://127.0.0.1:9464/metrics)" '^ipoib_fwd_mirror_ignored 4$'
ip route flush root 172.16.0.0/12 table all
ip route delete 10.7.0.0/16
host_is '.ignored == 1 and .skipped == 0'

step "ranges that are reserved are routed where the kernel names them"
ip -n h2 address add 240.1.0.1/32 dev lo
ip -n h2 address add 240.2.0.2/24 dev eth0
ip -n h2 address add fec0:1::2/64 dev eth0 nodad
ip route add 240.1.0.0/16 via $HOST2
ip address add 240.2.0.1/24 dev east
ip address add fec0:1::1/64 dev east
ip route add fec0:2::/48 via fec0:1::2
mirrors fec0:2::/48 fec0:1::2
answers h1 240.1.0.1
answers h1 240.2.0.2
answers h2 fec0:1::1
printf '%s\n' 'route delete fec0:2::/48' 'route delete 240.1.0.0/16' \
	'address delete fec0:1::1/64 dev east' 'address delete 240.2.0.1/24 dev east' | ip -batch -
ip -n h2 address delete fec0:1::2/64 dev eth0

step "multipath, whole and hop by hop, and through nexthop objects"
ip route add 10.1.0.0/16 nexthop via $HOST1 nexthop via $HOST2
mirrors 10.1.0.0/16 "$HOST1 $HOST2"
ip route replace 10.1.0.0/16 nexthop via $HOST1 weight 3 nexthop via $HOST2
wait_for "the weights" ctl_holds gw routes '[.next_hops[].weight] == [3, 1]'
ip route add 2001:db8:1::/48 nexthop via 2001:db8::2 nexthop via 2001:db8::3
ip route append 2001:db8:1::/48 via fe80::4 dev east
mirrors 2001:db8:1::/48 '2001:db8::2 2001:db8::3 fe80::4'
ip route delete 2001:db8:1::/48 via 2001:db8::3
mirrors 2001:db8:1::/48 '2001:db8::2 fe80::4'
ip nexthop add id 1 via $HOST1 dev west
ip nexthop add id 2 via $HOST2 dev east
ip nexthop add id 3 group 1/2
ip route add 10.2.0.0/16 nhid 3
mirrors 10.2.0.0/16 "$HOST1 $HOST2"
ip nexthop replace id 2 via 203.0.113.3 dev east
mirrors 10.2.0.0/16 "$HOST1 203.0.113.3"
ip nexthop delete id 1
mirrors 10.2.0.0/16 203.0.113.3
ip nexthop delete id 3
mirrors 10.2.0.0/16 ''
echo 0 >/proc/sys/net/ipv4/nexthop_compat_mode
ip route add 10.2.0.0/16 nhid 2
host_is '.first_skipped[0].reason // "" | test("nexthop_compat_mode")'
ip route delete 10.2.0.0/16
echo 1 >/proc/sys/net/ipv4/nexthop_compat_mode
ip route add 10.4.0.0/16 via 192.0.2.1 dev east onlink
host_is '.routes == 3 and .first_skipped[0].prefix == "10.4.0.0/16"'
refused 'Net Unreachable' h1 10.4.0.1
expect_match metrics "$(curl -sS http://127.0.0.1:9464/metrics)" '^ipoib_fwd_mirrored_routes 3$'

step "a reload keeps what is mirrored, and takes back an address of the file's"
sed -i 's|^host_interface = west|&\naddress = 192.0.2.9/24|' gw.ini
ctl gw reload
holds west 192.0.2.9/24
cp gw.ini good.ini
sed -i 's/= east/= h1/' gw.ini
expect_failure 'of that name already' ctl gw reload
sed '/192.0.2.9/d' good.ini >gw.ini
ctl gw reload
expect_equal "addresses of west" "$(ip -json address show west | jq -c '[.[0].addr_info[].local]')" \
	'["198.51.100.1"]'
host_is '.current and .routes == 3 and .host_interfaces[0].addresses == []'
answers h1 10.0.0.1

step "a reload that renumbers a twin keeps its routes and its other addresses"
ip address add 198.51.100.100/24 dev west
sed -i 's|198.51.100.1/24|198.51.100.7/24|' gw.ini
ctl gw reload
expect_equal "addresses of west" "$(ip -json address show west | jq -c '[.[0].addr_info[].local] | sort')" \
	'["198.51.100.100","198.51.100.7"]'
ip address delete 198.51.100.100/24 dev west
sed -i 's|198.51.100.7/24|198.51.100.1/24|' gw.ini
ctl gw reload
expect_match "the kernel's route" "$(ip route show 10.1.0.0/16)" "via $HOST1"

step "routes that vanish with their link, of which the kernel says nothing"
ip link set east down
host_is '.routes == 1'
mirrors 10.1.0.0/16 $HOST1
on h2 bash -c 'echo >/dev/udp/203.0.113.1/9'
counted gw eth1 '.drops.host_down > 0'
ip link set east up
mirrors 10.1.0.0/16 "$HOST1 $HOST2"
holds east 2001:db8::1/64

step "news that is lost is made up for"
kill -STOP "${LAB_PIDS[gw]}"
awk 'BEGIN { for (i = 0; i < 40000; i++) printf "route add 10.9.%d.%d via 203.0.113.2\n", i / 256, i % 256
	print "route delete 10.9.0.0\nroute delete 10.1.0.0/16" }' | ip -batch -
kill -CONT "${LAB_PIDS[gw]}"
host_is '.overruns > 0 and .current and .routes == 39999'

step "a twin that is deleted is made again, and reloads remove and add twins"
ip link delete east
holds east 203.0.113.1/24
host_is '.current and .routes == 0'
serves h2 203.0.113.1
cp gw.ini good.ini
sed -i '/^host_interface/d' gw.ini
ctl gw reload
expect_failure 'does not exist' ip link show east
expect_failure 'Connection refused' on h2 socat -u /dev/null TCP:203.0.113.1:5001
cp good.ini gw.ini
ctl gw reload
serves h2 203.0.113.1

step "IPv6 routes that change while all are read take no others with them"
# shellcheck disable=SC2016 # for awk
ROUTE='function route(verb, part, i) { printf "route %s 2001:db8:%s:%x::/64 via 2001:db8::2\n", verb, part, i }'
awk "$ROUTE"' BEGIN { for (i = 0; i < 20000; i++) route("add", i < 6000 ? "a" : "b", i) }' | ip -batch -
host_is '.current and .routes == 20000'
# A deleted nexthop object has them read again, a tenth of a second later.
ip nexthop add id 9 dev east
ip nexthop delete id 9
for ((first = 0; first < 6000; first += 100)); do
	awk -v first=$first "$ROUTE"' BEGIN { for (i = first; i < first + 100; i++) {
		route("delete", "a", i); route("add", "c", i) } }' | ip -batch -
done
host_is '.current and .routes == 20000'

step "IPv6 routes that went unheard go, while others are deleted without pause"
ip route add 2001:db8:d::/48 via 2001:db8::2
ip route add 2001:db8:d:1::/64 via 2001:db8::2
ip route add 2001:db8:e::/48 via 2001:db8::2
mirrors 2001:db8:e::/48 2001:db8::2
kill -STOP "${LAB_PIDS[gw]}"
awk 'BEGIN { for (i = 0; i < 20000; i++) print "route add 10.8.0.0/16 dev lo\nroute delete 10.8.0.0/16"
	print "route delete 2001:db8:d:1::/64\nroute delete 2001:db8:e::/48" }' | ip -batch -
yes $'route add 2001:db8:9::/48 dev lo\nroute delete 2001:db8:9::/48' | ip -batch - &
kill -CONT "${LAB_PIDS[gw]}"
host_is '.routes == 20001'
kill $!
ip -6 route flush proto boot

step "twins outlive the gateway, and the next one takes over their routes but no stray address"
ip route add 10.0.0.0/8 via $HOST2
ip address add 203.0.113.100/24 dev east
stop_gateway gw
expect_match "the twin" "$(ip link show east)" NO-CARRIER
start_gateway gw
ctl_holds gw host '.routes == 1' || fail "it was ready before it had the route"
host_is '.current and .routes == 1 and .host_interfaces[1] ==
	{name: "east", interface: "eth1", carrier: true, addresses: []}'
answers h1 10.0.0.1
expect_failure 'of that name already' ipoib-fwd --config powerless.ini --socket taken.sock
stop_gateway gw
