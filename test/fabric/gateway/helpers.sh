# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# What the gateway's scenarios share. Sourcing it enters a lab.

# shellcheck source=../../../devtools/lab.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/two-gateways.sh
. "$TOP/devtools/two-gateways.sh"
# shellcheck source=checks.sh
. "$TOP/test/fabric/gateway/checks.sh"

# on HOST COMMAND...
on() {
	ip netns exec "$@"
}

# answers HOST PING_ARGUMENT...: one ping, which must be answered the first time.
answers() {
	on "$1" ping -n -c 1 -W "$WAIT_SECONDS" "${@:2}" || fail "no answer to 'ping ${*:2}' on $1"
}

# refused EXTENDED_REGEX HOST PING_ARGUMENT...: one ping, which must draw that error.
refused() {
	expect_failure "$1" on "$2" ping -n -c 1 -W "$WAIT_SECONDS" "${@:3}"
}

# mac_of HOST
mac_of() {
	ip -n "$1" -json link show eth0 | jq -r '.[0].address'
}

# transfer FROM_HOST TO_HOST TO_ADDRESS BYTES: random data over TCP, which must arrive intact.
transfer() {
	head -c "$4" /dev/urandom >sent
	start receiver on "$2" socat -d -d -u TCP-LISTEN:5001,reuseaddr CREATE:received
	logged receiver 'listening on'
	on "$1" socat -u OPEN:sent "TCP:$3:5001"
	finish receiver
	expect_equal "checksum of $4 bytes from $1 to $2" "$(sha256sum <received)" "$(sha256sum <sent)"
	rm sent received
}

# ethernet_gateway LCORES: makes the hosts h1 and h2, and writes gw.ini for a gateway
# between them. The file ends inside h2's interface, eth1.
ethernet_gateway() {
	add_host h1 "$HOST1/24" 198.51.100.1
	add_host h2 "$HOST2/24" 203.0.113.1
	cat >gw.ini <<-EOF
		[eal]
		options = --no-huge --lcores $(lab_lcores "$1")
		[interface eth0]
		device = net_af_packet0,iface=h1
		address = 198.51.100.1/24
		[interface eth1]
		device = net_af_packet1,iface=h2
		address = 203.0.113.1/24
	EOF
}

# EAL's memory has a fixed size, so only the heap can grow.
heap_kib() {
	awk '/^RssAnon/ { print $2 }' "/proc/${LAB_PIDS[gw1]}/status"
}
