#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# All that a failover needs goes on while a command never ends, and while nobody reads the log.
# shellcheck source=../gateway/helpers.sh
. "$(dirname "$0")/../gateway/helpers.sh"

has_carrier() {
	[ "$(ip -json link show fabric | jq '.[0].flags | index("LOWER_UP") != null')" = "$1" ]
}

# fails_over ADDRESS: the twin follows its link, and the gateway takes the address and gives it up.
fails_over() {
	softib link n1 down
	wait_for "the twin to lose its carrier" has_carrier false
	softib link n1 up
	wait_for "the twin to get its carrier" has_carrier true
	ip address add "$1/24" dev uplink
	wait_for "the gateway to take $1" on h1 ping -c 1 -W 1 "$1"
	ip address delete "$1/24" dev uplink
	wait_for "the gateway to give $1 up" is_unanswered "$1"
}

is_unanswered() {
	ip -n h1 neighbour flush all
	[[ $(on h1 ping -c 1 "$1") == *"From $HOST1 "*'Host Unreachable'* ]]
}

softib up
two_gateways_prepare
on h1 sh -c 'echo 200 >/proc/sys/net/ipv4/neigh/eth0/retrans_time_ms'
sed -i 's/^device = net_ipoib.*/&\nhost_interface = fabric/; s/^device = net_af.*/&\nhost_interface = uplink/' gw1.ini
printf '[metrics]\nlisten = 127.0.0.1:9464\n' >>gw1.ini
mkfifo log
exec 7<>log
start gw1 sh -c 'exec softib exec n1 ipoib-fwd --config gw1.ini --socket gw1.sock 2>log'
wait_for "the twin to get its carrier" has_carrier true
wait_for_link gw1 ib0 up

step "a reload waits for its file"
mv gw1.ini good.ini
mkfifo gw1.ini
start reload ctl gw1 reload
exec 8>gw1.ini
fails_over 198.51.100.100
ip address add 198.51.100.101/24 dev uplink
wait_for "the gateway to take the address" on h1 ping -c 1 -W 1 198.51.100.101
cat good.ini >&8
exec 8>&-
finish reload
answers h1 198.51.100.101

step "the log is full"
rm gw1.ini
printf '[%0900d]\n' 0 >gw1.ini
dropped() {
	curl -sS -m "$WAIT_SECONDS" http://127.0.0.1:9464/metrics | sed -n 's/^ipoib_fwd_log_dropped_lines_total //p'
}
overflows() {
	for _ in {1..200}; do
		expect_failure 'not reloaded' timeout "$WAIT_SECONDS" ipoibctl --socket gw1.sock reload
	done
	(($(dropped) > 0))
}
WAIT_SECONDS=120 wait_for "lines to be dropped" overflows
fails_over 198.51.100.102

step "the log tells what it has lost, when it is read again"
start reader cat log
logged reader '^ipoib-fwd: [1-9][0-9]* lines of this log were dropped'
expect_equal "lines dropped" "$(awk '/lines of this log/ { n += $2 } END { print n }' reader.log)" "$(dropped)"
stop gw1
logged reader 'stopped, every mbuf returned'
softib down
