# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Gateways side by side, each on a machine of its own with its daemons. Sourcing it enters a lab.
#
#   linux (node n4) ==== InfiniBand ==== gwN (node nN) ---- switch ---- Ethernet hosts
#   192.0.2.100                   192.0.2.1N    198.51.100.1N

# shellcheck source=../helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/../helpers.sh"
# shellcheck source=../../fabric/gateway/checks.sh
. "$TOP/test/fabric/gateway/checks.sh"

CLIENT4=192.0.2.100 CLIENT6=2001:db8::100

[ -x "$UNPACKED/usr/sbin/keepalived" ] || fail "keepalived is missing; './dev test linux' unpacks it"
ip link add switch up type bridge

# set_kernel HOST SETTING VALUE: SETTING is a path under /proc/sys/net.
set_kernel() {
	on "$1" sh -c "echo $3 >/proc/sys/net/$2"
}

# add_switched_host NAME ADDRESS/LENGTH [ROUTER]
add_switched_host() {
	add_host "$@"
	ip link set "$1" master switch
}

# add_machine gwN: net_tap is the one virtual port that notices a pulled cable. It must stay on its
# machine, so a bridge there leads it to the switch.
add_machine() {
	ip netns add "$1"
	# A new namespace takes these from the machine. The gateway must need neither.
	set_kernel "$1" ipv4/conf/all/arp_ignore 0
	set_kernel "$1" ipv4/conf/all/arp_announce 0
	ip link add name "$1" up master switch type veth peer name uplink netns "$1"
	ip -n "$1" -batch - <<-EOF
		link set lo up
		link add patch type bridge
		link set patch addrgenmode none
		link set patch up
		link set uplink master patch up
	EOF
	from_example "$1" gateway-redundant.ini 2 \
		"s/--lcores .*/--lcores $(lab_lcores 2 "${1#gw}")/; s/11\\//1${1#gw}\\//
		s/0000:3b:00.0/net_tap0,iface=cable,mac=02:00:00:00:00:0${1#gw}/"
	# Low enough for a shell's flood to exceed it many times over.
	printf '[host]\nrate = 200\n' >>"$1.ini"
}

# launch gwN: starts ipoib-fwd there.
launch() {
	start_gateway "$1" ip netns exec "$1" softib exec "n${1#gw}"
	# The bridge would keep frames for the address that the tap starts with, which is the port's.
	# The long queue stands in for a CPU of the gateway's own.
	ip -n "$1" link set cable address "02:00:00:00:01:0${1#gw}" txqueuelen 30000 master patch
}

# start_keepalived gwN FILE: a relative path is one in config/keepalived.
start_keepalived() {
	local file=$2
	[[ $file == /* ]] || file=$TOP/config/keepalived/$file
	start "$1-vrrp" ip netns exec "$1" keepalived --dont-fork --log-console --no-syslog --vrrp \
		--use-file "$file" --config-id "$1" --pid "$LAB/$1.pid" \
		--vrrp_pid "$LAB/$1-vrrp.pid"
}

# shared_addresses gwN: those that it has from keepalived, sorted, on one line.
shared_addresses() {
	ctl "$1" --json host | jq -r '[.host[0].host_interfaces[].addresses[] | sub("/.*"; "")] |
		sort | join(" ")'
}

# link_address gwN INTERFACE: on IPoIB without the QPN, which differs from queue to queue.
link_address() {
	ctl "$1" --json interfaces |
		jq -r ".interfaces[] | select(.name == \"$2\") | .link_address[if .gid then 12 else 0 end:]"
}

# flood HOST gwN: datagrams to its Ethernet address, for 4 s or more, which outlasts BGP's hold time.
flood() {
	local before
	before=$(counter "$2" eth0 .drops.host_rate_limited)
	[ -p pace ] || mkfifo pace
	# shellcheck disable=SC2016 # for the host's shell
	on "$1" bash -c 'exec 3>"/dev/udp/$0/9"; for _ in {1..400}; do
		for _ in {1..100}; do echo >&3; done; read -rt 0.01 <>pace; done 2>/dev/null; :' "198.51.100.1${2#gw}"
	ctl_holds "$2" stats ".drops | .host_rate_limited > $before + 20000 and .host_routing_limited == 0"
}

# The guest must be booting.
client_up() {
	await_guest linux
	guest_link_up linux ib0 $CLIENT4/24
	guest linux ip address add $CLIENT6/64 dev ib0 nodad
}
