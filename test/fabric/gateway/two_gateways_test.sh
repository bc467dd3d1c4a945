#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Ping and TCP from one Ethernet host to another, across the fabric.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

softib up
two_gateways_up

step "the first ping is answered, two hops away"
expect_match "ping" "$(answers h1 $HOST2)" 'ttl=62'

step "each gateway answers on both sides"
answers h1 192.0.2.1
answers h1 192.0.2.2
answers h1 203.0.113.1
refused 'From 192.0.2.2 .*Time to live exceeded' h1 -t 2 $HOST2

step "the neighbour is shown with the GID and LID of its port"
gid=$(softib exec n2 ibaddr | awk '{ print $2 }')
lid=$(softib exec n2 ibstat mlx5_0 1 | awk '/Base lid/ { print $3 }')
expect_match interfaces "$(ctl gw2 interfaces)" "^ib0 +ipoib +192.0.2.2/24 +$gid +0x[0-9a-f]{6} +$lid +0xffff +2044 +datagram +- +main +up$"
lists_neighbor gw1 "^192.0.2.2 +ib0 +$gid +0x[0-9a-f]{6} +$lid +ud +2044 +reachable "

step "100 MB by TCP, and some back"
transfer h1 h2 $HOST2 100000000
transfer h2 h1 $HOST1 10000000

step "a host that is not on the fabric"
refused 'Destination Host Unreachable' h1 192.0.2.99

two_gateways_down
softib down
