# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# Gateways in a lab. Source lab.sh first. two_gateways_up builds this:
#
#   host h1 --- Ethernet ---- gw1 ==== InfiniBand ==== gw2 ---- Ethernet --- host h2
#   198.51.100.2       198.51.100.1                    203.0.113.1       203.0.113.2
#                          192.0.2.1 (node n1)  192.0.2.2 (node n2)

HOST1=198.51.100.2
HOST2=203.0.113.2

# start_gateway NAME [COMMAND...]: runs ipoib-fwd on NAME.ini, under COMMAND, until it is ready.
start_gateway() {
	local name=$1
	shift
	start "$name" "$@" ipoib-fwd --config "$LAB/$name.ini" --socket "$LAB/$name.sock"
	logged "$name" '^ipoib-fwd: ready'
}

# stop_gateway NAME: it must end with status 0, and with its mbuf pool full.
stop_gateway() {
	stop "$1"
	expect_match "$1's log" "$(cat "$LAB/$1.log")" 'stopped, every mbuf returned'
}

# ctl NAME ARGUMENT...: runs ipoibctl on that gateway.
ctl() {
	ipoibctl --socket "$LAB/$1.sock" "${@:2}"
}

# ctl_holds NAME COMMAND JQ_CONDITION: the condition must hold for some row of the answer.
ctl_holds() {
	ctl "$1" --json "$2" | jq -e "if any(.$2[]; $3) then true else ., false end"
}

# wait_for_link NAME INTERFACE up|down
wait_for_link() {
	wait_for "$2 of $1 to be $3" ctl_holds "$1" interfaces ".name == \"$2\" and .state == \"$3\""
}

# write_edge_config NUMBER HOST HOST_ADDRESS FAR_ADDRESS FAR_NUMBER: writes gwNUMBER.ini.
write_edge_config() {
	cat >"$LAB/gw$1.ini" <<-EOF
		[eal]
		options = --no-huge --lcores $(lab_lcores 1 "$1")

		[interface ib0]
		device = net_ipoib0,ibdev=mlx5_0
		address = 192.0.2.$1/24

		[interface eth0]
		device = net_af_packet0,iface=$2
		address = ${3%.*}.1/24

		[routes]
		route = ${4%.*}.0/24 via 192.0.2.$5
	EOF
}

# Makes the hosts h1 and h2, and writes gw1.ini and gw2.ini.
two_gateways_prepare() {
	add_host h1 "$HOST1/24" "${HOST1%.*}.1"
	add_host h2 "$HOST2/24" "${HOST2%.*}.1"
	write_edge_config 1 h1 "$HOST1" "$HOST2" 2
	write_edge_config 2 h2 "$HOST2" "$HOST1" 1
}

# start_edge NUMBER: starts gwNUMBER on the node nNUMBER, and waits for its InfiniBand link.
start_edge() {
	start_gateway "gw$1" softib exec "n$1"
	wait_for_link "gw$1" ib0 up
}

# The fabric must be up already, so that the caller can choose it and capture from the start.
two_gateways_up() {
	two_gateways_prepare
	start_edge 1
	start_edge 2
}

two_gateways_down() {
	stop_gateway gw1
	stop_gateway gw2
}
