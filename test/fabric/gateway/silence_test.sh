#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# A subnet manager or a router that falls silent is logged, and shown by ipoibctl and a gauge.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

# gauge_is NAME_AND_LABELS VALUE
gauge_is() {
	wait_for "$1 to be $2" sh -c "curl -sS http://127.0.0.1:9464/metrics | grep -Fx 'ipoib_fwd_$1 $2'"
}

SA='sa_answers{interface="ib0"}'
ROUTER='next_hop_up{interface="ib0",address="192.0.2.2"}'

softib up
two_gateways_prepare
printf '[metrics]\nlisten = 127.0.0.1:9464\n' >>gw1.ini
start_edge 1
start_edge 2
gauge_is "$SA" 1
gauge_is "$ROUTER" 1

step "the only next hop is unplugged, with no traffic"
softib link n2 down
logged gw1 'next hop 192.0.2.2 does not answer'
gauge_is "$ROUTER" 0
expect_match routes "$(ctl gw1 routes)" '^203.0.113.0/24 +192.0.2.2 .* static \(dead\)$'
softib link n2 up
logged gw1 'next hop 192.0.2.2 answers again'
gauge_is "$ROUTER" 1
expect_failure 'no ARP answer' ctl gw1 resolve 192.0.2.77

step "the subnet manager stops"
softib sm stop
expect_failure 'the SA does not answer' ctl gw1 resolve 192.0.2.78
logged gw1 'subnet administrator .* does not answer'
gauge_is "$SA" 0
expect_match interfaces "$(ctl gw1 interfaces)" '^ib0 .* up \(the SA does not answer\)$'
softib sm start
logged gw1 'subnet administrator answers again'
gauge_is "$SA" 1
two_gateways_down
softib down
