#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Linux reaches an Ethernet host through ipoib-fwd, and each outlives the other's restarts.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

configure_linux() {
	guest_link_up linux ib0 $LINUX4/24
	guest linux ip route add 203.0.113.0/24 via $OURS4
}

softib up
softib capture fabric.pcap
boot_guest linux n1
add_host h2 $HOST2/24 203.0.113.1
write_edge_config 2 h2 $HOST2 $HOST1 1
start_edge 2
await_guest linux
configure_linux

step "Linux speaks first, with nothing set but a route"
answers linux $HOST2
answers linux $OURS4
transfer linux h2 $HOST2
transfer h2 linux $LINUX4

step "Linux learns the Ethernet's MTU from the gateway"
expect_failure 'mtu = 1500' guest linux ping -c 1 -W "$WAIT_SECONDS" -M 'do' -s 2016 $HOST2
pings_around 1500 linux $HOST2
pings_around 1500 h2 $LINUX4

step "the gateway restarts with a new QPN, and Linux follows without asking"
old=$(link_address_of gw2)
stop_gateway gw2
start_edge 2
new=$(link_address_of gw2)
[ "$new" != "$old" ] || fail "the gateway kept its QPN"
# Linux has nothing to send meanwhile, so only the announcement can tell it.
timed "Linux had the gateway's new QPN" shows "$new" linux ip neighbour show $OURS4
answers linux $HOST2

step "the Ethernet host speaks first"
stop_gateway gw2
start_edge 2
forget_neighbors linux
answers h2 $LINUX4

step "Linux restarts its interface"
guest linux ip link set ib0 down
guest linux ip address flush dev ib0
configure_linux
answers h2 $LINUX4

step "Linux comes back with a new QPN, and speaks first"
renew_linux_qp
configure_linux
answers linux $HOST2

step "Linux comes back with a new QPN, and stays silent"
answers h2 $LINUX4
renew_linux_qp
configure_linux
timed "the gateway had found Linux again" answers_soon h2 $LINUX4

softib capture off
expect_equal "malformed packets" "$(tshark -r fabric.pcap -Y '_ws.malformed && !tcp' 2>/dev/null)" ""
stop_gateway gw2
stop_guest linux
softib down
