#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Gateways follow a link that comes late, a peer that restarts, and a new LID.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

softib up
two_gateways_prepare
# Known hosts are never probed here, so only announcements can update them.
printf '[neighbors]\nreachable_time = 3600s\n' | tee -a gw1.ini >>gw2.ini
sed -i -E "s/--lcores [^ ]*/--lcores $(lab_lcores 2)/; s/^device = net_ipoib.*/&\nmtu = 1280/" gw1.ini

step "a gateway, on two lcores, starts while its link is down"
softib link n1 down
start_gateway gw1 softib exec n1
start_edge 2
expect_match interfaces "$(ctl gw1 interfaces)" '^ib0 .* down \(.+\)$'
refused 'Destination Host Unreachable' h1 $HOST2
counted gw1 ib0 '.drops.link_down == 1'
softib link n1 up
wait_for_link gw1 ib0 up
answers h1 $HOST2

step "the mtu key lowers the group's MTU"
answers h1 -M 'do' -s 1252 $HOST2
refused 'mtu = 1280' h1 -M 'do' -s 1253 $HOST2
transfer h2 h1 $HOST1 10000000

step "the peer comes back on another port, and its announcement is believed"
stop_gateway gw2
start_gateway gw2 softib exec n3
wait_for_link gw2 ib0 up
neighbor_is gw1 192.0.2.2 ".link_address == $(ctl gw2 --json interfaces | jq '.interfaces[0].link_address')"
answers h1 $HOST2

step "the peer gets another LID"
# Once its announcements are over, only the change itself can make gw2 speak again. gw1 gets no
# event and sends nothing, so only the LID that this ARP comes from can make it ask for the path.
counted gw2 ib0 '.counters.arp_requests_sent >= 3'
softib lid n3 77 --quiet
neighbor_is gw1 192.0.2.2 '.lid == 77'
wait_for "an answer from h2" on h1 ping -c 1 -W 1 $HOST2

two_gateways_down
softib down
