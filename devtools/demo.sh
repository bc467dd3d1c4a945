#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# demo.sh [--linux] [--shell]: Ethernet hosts talk through two gateways and an InfiniBand fabric.
# shellcheck source=lab.sh
. "$(dirname "$0")/lab.sh"
# shellcheck source=two-gateways.sh
. "$TOP/devtools/two-gateways.sh"
# shellcheck source=guest.sh
. "$TOP/devtools/guest.sh"

with_linux=false
with_shell=false
for option; do
	case $option in
	--linux) with_linux=true ;;
	--shell) with_shell=true ;;
	*) die "unknown option '$option'; there are --linux and --shell" ;;
	esac
done

# show COMMAND...: prints the command and its output, which it leaves in $shown for checking.
show() {
	echo "\$ $*"
	"$@" | tee "$LAB/shown" || fail "'$*' failed"
	shown=$(cat "$LAB/shown")
}

# decode DISPLAY_FILTER OPTION...
decode() {
	tshark -r fabric.pcap -Y "$@" 2>>tshark.log
}

start_lab() {
	cat <<-EOF
		  h1 ---- Ethernet ---- gw1 ==== InfiniBand ==== gw2 ---- Ethernet ---- h2
		  $HOST1    192.0.2.1                    192.0.2.2     $HOST2

		h1 and h2 are Linux network namespaces. gw1 and gw2 are ipoib-fwd on net_ipoib.
		The adapters and the switch are emulated by softib; libmlx5 and OpenSM are real.
	EOF
	step "Starting the fabric and the gateways"
	show softib up
	show softib capture fabric.pcap
	two_gateways_up
	show grep ^net_ipoib gw1.log gw2.log
	expect_equal "ports on direct verbs" "$(grep -c 'mlx5 direct verbs' <<<"$shown")" 2
}

show_ping() {
	step "Ping from h1 to h2"
	show ip netns exec h1 ping -c 3 -i 0.2 -w "$WAIT_SECONDS" "$HOST2"
	expect_answers "$shown" 3
	expect_match "two routers on the way" "$shown" 'ttl=62'
	softib capture off
}

show_tcp() {
	step "TCP from h1 to h2 (the rate is the emulator's, and says nothing about hardware)"
	start iperf3 ip netns exec h2 iperf3 --server --one-off --forceflush
	logged iperf3 'Server listening'
	show ip netns exec h1 iperf3 --client "$HOST2" --time 3 --forceflush --connect-timeout 10000
	expect_match "iperf3" "$shown" ' [1-9][0-9.]* [MG]Bytes .* receiver$'
	finish iperf3
}

show_neighbors() {
	local gid
	step "The neighbours of gw1"
	show ipoibctl neighbors
	gid=$(ctl gw2 --json interfaces | jq -r '.interfaces[] | select(.name == "ib0") | .gid')
	expect_match "gw2 with its GID" "$shown" "^192\.0\.2\.2 .* $gid "
}

show_packets() {
	local arp
	step "The first IPoIB packets on the fabric, as tshark decodes them"
	shown=$(decode 'arp || icmp' -T fields -e infiniband.lrh.slid -e infiniband.lrh.dlid \
		-e infiniband.bth.destqp -e _ws.col.Protocol -e _ws.col.Info |
		awk -F '\t' '!seen[$1 $5]++ && ++n <= 8 {
			printf "LID %s -> %-5s QP %s  %-4s %.51s\n", $1, $2, $3, $4, $5 }')
	echo "$shown"
	expect_match "ARP to the broadcast group" "$shown" 'QP 0xffffff +ARP .*192\.0\.2\.[12]'
	expect_match "a ping" "$shown" 'ICMP Echo \(ping\) request'

	arp=$(decode arp -O arp | awk '/^Address Resolution/ && !n++, !NF')
	printf '\n%s\n' "$arp"
	expect_match "IPoIB's form of ARP" "$arp" 'Hardware type: InfiniBand'
	expect_equal "malformed packets" "$(decode _ws.malformed)" ""
}

show_linux() {
	step "A real Linux IPoIB host joins the fabric (booting Debian's kernel in QEMU, on node n3)"
	boot_guest linux n3
	await_guest linux
	guest_link_up linux ib0 192.0.2.3/24
	show guest linux uname -sr
	show guest linux ip -4 -brief address show ib0
	show guest linux ip route add "${HOST1%.*}.0/24" via 192.0.2.1

	step "Ping from Linux to h1, through gw1"
	show guest linux ping -c 3 -i 0.2 -w "$WAIT_SECONDS" "$HOST1"
	expect_answers "$shown" 3
	expect_match "one router on the way" "$shown" 'ttl=63'
	show guest linux ip -4 neighbour
	expect_match "gw1 with its link address" "$shown" \
		"^192\.0\.2\.1 dev ib0 lladdr $(grep -Eom 1 '00(:[0-9a-f]{2}){19}' gw1.log)"
	show ipoibctl neighbors
	expect_match "Linux as a neighbour" "$shown" '^192\.0\.2\.3 .* fe80::'
}

open_shell() {
	cat <<-EOF

		You are inside the running lab. Leaving this shell ends it. Try:

		  ip netns exec h1 ping $HOST2
		  ipoibctl stats                           (gw1; for gw2, add --socket gw2.sock)
		  softib status
		  softib exec n3 ibnetdiscover
		  softib link n2 down; softib link n2 up
		  tshark -r fabric.pcap

	EOF
	if $with_linux; then
		printf '  %s\n' "guest linux ip address                   (any command that ends by itself)" \
			"ip netns exec h1 ping 192.0.2.3" ""
		export -f guest
		export LAB GUEST_SECONDS
	fi
	# Ctrl-C is now for the user's commands.
	trap : INT
	PS1='lab# ' HISTFILE='' bash --norc -i || true
}

# ipoibctl finds gw1 with no option.
mkdir -m 700 /run/ipoib-fwd
ln -s "$LAB/gw1.sock" /run/ipoib-fwd/control.sock

start_lab
show_ping
show_tcp
show_neighbors
show_packets
! $with_linux || show_linux
if $with_shell; then
	open_shell
	exit
fi
! $with_linux || stop_guest linux
two_gateways_down
softib down
step "The demo passed"
