#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Reloads under a steady flow, what systemd is told, metrics, and shell completion.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

H3=198.18.0.2

softib up
two_gateways_prepare
sed -i -E "s/--lcores [^ ]*/-m 768 --lcores $(lab_lcores 2)/" gw1.ini
cp gw1.ini base.ini
add_host h3 $H3/24 198.18.0.1
start systemd socat -d -d -u UNIX-RECV:notify.sock -
logged systemd 'starting data transfer'
start_gateway gw1 env NOTIFY_SOCKET="$LAB/notify.sock" softib exec n1
logged systemd READY=1
start_edge 2
wait_for_link gw1 ib0 up
start_flow h1 $HOST2

# reload_with LINE...: the first file, and those lines.
reload_with() {
	printf '%s\n' "$@" | cat base.ini - >gw1.ini
	ctl gw1 reload
}
third=('[interface eth1]' 'device = net_af_packet1,iface=h3' 'address = 198.18.0.1/24')

step "an Ethernet interface comes, by SIGHUP"
refused 'Net Unreachable' h1 $H3
printf '%s\n' "${third[@]}" >>gw1.ini
kill -HUP "${LAB_PIDS[gw1]}"
logged gw1 'reloaded .*interfaces: 3'
logged systemd RELOADING=1
answers h1 $H3

step "addresses and 100,000 routes come"
ip -n h3 address add 10.1.134.159 dev lo
mapfile -t routes < <(awk -v via=$H3 'BEGIN { for (i = 0; i < 100000; i++)
	printf "route = 10.%d.%d.%d/32 via %s\n", i / 65536, i / 256 % 256, i % 256, via }')
expect_match reload "$(reload_with "${third[@]}" 'address = 198.18.0.9/24' '[routes]' "${routes[@]}")" ' 3 +100001$'
answers h1 10.1.134.159
answers h3 198.18.0.9

step "a bad file, or a device that fails, changes nothing"
expect_failure 'not reloaded: .*gw1.ini:[0-9]+: route: the next hop 10.9.9.9' \
	reload_with 'route = default via 10.9.9.9'
expect_failure "the kernel has no interface 'absent'" reload_with "${third[@]/=h3/=absent}"
expect_failure 'refuses mtu = 9000' reload_with "${third[@]}" 'mtu = 9000'
expect_failure 'cannot serve metrics' reload_with '[metrics]' 'listen = 192.0.2.77:9464'
answers h1 10.1.134.159

# reload_edited SED_SCRIPT
reload_edited() {
	sed -E "$1" base.ini >gw1.ini
	ctl gw1 reload
}

step "a mistake about a device in use is refused with its cause, and the device stays open"
before=$(ctl gw1 --json interfaces)
expect_failure "gw1.ini:5: device: .*mode='conected'" reload_edited 's/mlx5_0/&,mode=conected/'
expect_failure 'no RDMA port matches ibdev=mlx5_7' reload_edited s/mlx5_0/mlx5_7/
expect_failure 'lcore 9 is not one' reload_edited 's/mlx5_0/&\nlcores = 9/'
expect_failure 'at most 16 receive queues' reload_edited 's/mlx5_0/&\nqueues = 17/'
expect_failure 'refuses mtu = 9000' reload_edited 's/iface=h1/&\nmtu = 9000/'
expect_failure 'DPDK says: .*qpairs' reload_edited 's/iface=h1/&,qpairs=0/'
expect_failure 'no RDMA port matches ibdev=mlx5_7' \
	reload_with '[interface ib1]' 'device = net_ipoib1,ibdev=mlx5_7' 'address = 198.19.0.1/24'
expect_equal interfaces "$(ctl gw1 --json interfaces)" "$before"

step "other names and spellings interrupt nothing"
qpn=$(jq '.interfaces[0].qpn' <<<"$before")
reload_edited 's/interface ib0/interface fabric/; s/ibdev=mlx5_0/mode=Datagram, pkey=0x7FFF, &/'
ctl_holds gw1 interfaces ".name == \"fabric\" and .qpn == $qpn"

step "one port changes its MTU, and a second IPoIB interface comes and goes"
reload_with "${third[@]}" 'mtu = 1400' '[interface ib1]' 'device = net_ipoib1' 'address = 198.19.0.1/24'
refused 'mtu = 1400' h1 -M 'do' -s 1373 $H3
wait_for_link gw1 ib1 up
for _ in {1..5}; do
	reload_with
	reload_with "${third[@]}" '[interface ib1]' 'device = net_ipoib1' 'address = 198.19.0.1/24'
done
answers h1 $H3

step "metrics are off until the file asks, and a mute scraper holds up nobody"
expect_equal "listening sockets" "$(ss -Hltn)" ""
reload_with '[metrics]' 'listen = 127.0.0.1:9464'
for i in {1..20}; do
	start "mute$i" socat -u OPEN:/dev/null,ignoreeof TCP:127.0.0.1:9464
done
head -c 100000 /dev/urandom | socat -u - TCP:127.0.0.1:9464 || true
scrape() {
	curl -sSf --noproxy '*' http://127.0.0.1:9464/metrics >metrics
}
wait_for "the metrics" scrape
for line in 'drops_total\{interface="eth0",reason="no_route"\} 1' 'link_up\{interface="ib0"\} 1' \
	'neighbors\{interface="ib0",state="reachable"\} [01]' 'reloads_total\{result="refused"\} 11'; do
	expect_match metrics "$(cat metrics)" "^ipoib_fwd_$line$"
done
expect_equal "drop reasons" "$(sed -n 's/.*drops_total.*"ib0",reason="\(.*\)".*/\1/p' metrics)" \
	"$(counter gw1 ib0 '.drops | keys_unsorted[]' | tr -d '"')"
flow_lost_nothing

step "a reload that takes an interface down says so"
output=$(reload_edited 's/mlx5_0/&,pkey=8001/' 2>&1)
expect_match ipoibctl "$output" 'took interface ib0 down: '
logged gw1 'the reload took interface ib0 down: '
reload_with
wait_for_link gw1 ib0 up
answers h1 $HOST2

step "the shell completes commands, interfaces and hosts"
# shellcheck source=../../../app/ipoibctl/completion.sh
. "$TOP/app/ipoibctl/completion.sh"
completions() {
	COMP_WORDS=(ipoibctl --socket gw1.sock "$@")
	COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
	_ipoibctl
	echo "${COMPREPLY[*]}"
}
expect_equal completions "$(completions re)" 'resolve reload'
expect_equal completions "$(completions mode '')" 'ib0 eth0'
expect_equal completions "$(completions mode ib0 c)" connected
expect_equal completions "$(completions resolve 192)" 192.0.2.2

two_gateways_down
logged systemd STOPPING=1
softib down
