#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The adapter vanishes under a gateway, which attaches it again with no operator.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

printf '[node n1]\n[node spare]\nhost = n1\n[node n2]\n' >fabric.ini
softib up fabric.ini
two_gateways_prepare
# Known hosts are never probed here, so only an announcement can tell gw2 the new QPN.
printf '[neighbors]\nreachable_time = 3600s\n' | tee -a gw1.ini >>gw2.ini
sed -i -E "s/--lcores [^ ]*/--lcores $(lab_lcores 2)/; s/,ibdev=mlx5_0//" gw1.ini
sed -i 's/^device = net_ipoib.*/&,mode=connected/' gw2.ini
start_edge 1
start_edge 2
start stream ip netns exec h2 ping -n -i 0.02 $HOST1
logged stream 'bytes from'

own() {
	ctl gw1 --json interfaces | jq ".interfaces[0].$1"
}

holds_no_adapter() {
	softib status --json | jq -e '.nodes.n1.clients + .nodes.spare.clients == []'
}

has_more_answers_than() {
	(($(grep -c 'bytes from' stream.log) > $1))
}

# Also checks that no other adapter is taken in its place.
remove_adapter() {
	softib adapter n1 remove
	wait_for "the port to be closed" ctl_holds gw1 interfaces '.down_reason == "device closed"'
	wait_for "the adapter to be let go" holds_no_adapter
}

# insert_adapter ARGUMENT...
insert_adapter() {
	local answers since
	answers=$(grep -c 'bytes from' stream.log)
	softib adapter n1 insert "$@"
	since=$(date +%s%3N)
	wait_for "the stream to go on" has_more_answers_than "$answers"
	echo "measured: traffic is back $(($(date +%s%3N) - since)) ms after the port is active"
	expect_equal "the GID" "$(own gid)" "$gid"
	neighbor_is gw2 192.0.2.1 ".link_address == $(own link_address)"
}

usage() {
	echo "$(find "/proc/${LAB_PIDS[gw1]}/fd" -mindepth 1 | wc -l) descriptors," \
		"$(find "/proc/${LAB_PIDS[gw1]}/task" -mindepth 1 -maxdepth 1 | wc -l) threads"
}

cpu_ticks() {
	awk '{ print $14 + $15 }' "/proc/${LAB_PIDS[gw1]}/stat"
}

gid=$(own gid)

step "while it is away, the Ethernet side works, and so does a reload"
remove_adapter
refused 'Destination Host Unreachable' h1 $HOST2
counted gw1 ib0 '.drops.link_down > 0'
printf '[routes]\nroute = 198.18.0.0/24 via 192.0.2.2\n' >>gw1.ini
ctl gw1 reload

step "waiting for it costs no CPU time, and the cause is logged once"
logged gw1 'DPDK made no port'
lines=$(wc -l <gw1.log) ticks=$(cpu_ticks)
# The gateway tries several times while these are answered.
on h1 ping -q -c 4 -w "$WAIT_SECONDS" 198.51.100.1
expect_equal "lines in the log" "$(wc -l <gw1.log)" "$lines"
ticks=$(($(cpu_ticks) - ticks))
echo "measured: $ticks clock ticks of CPU time in 3 s"
((ticks < $(getconf CLK_TCK))) || fail "the gateway spins"

step "it returns, in datagram mode"
insert_adapter
logged gw1 'ib0: its adapter is attached again'
neighbor_is gw1 192.0.2.2 '.transport == "ud"'

step "it vanishes under connections, and returns renamed, in the mode that the operator chose"
ctl gw1 mode ib0 connected
neighbor_is gw1 192.0.2.2 '.transport == "rc"'
neighbor_is gw2 192.0.2.1 '.transport == "rc"'
before=$(usage)
remove_adapter
insert_adapter infiniband ibp59s0
neighbor_is gw1 192.0.2.2 '.transport == "rc"'

step "it turns to Ethernet and back, and nothing is left over"
remove_adapter
softib adapter n1 insert ethernet
softib adapter n1 remove
insert_adapter infiniband
neighbor_is gw1 192.0.2.2 '.transport == "rc"'
uses_as_before() {
	usage
	[ "$(usage)" = "$before" ]
}
wait_for "$before" uses_as_before

step "the gateway stops cleanly while it is away"
remove_adapter
two_gateways_down
expect_no_violations
softib down
