#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The control socket: its file, and clients that are slow or talk nonsense.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

ethernet_gateway 1
{
	echo '[routes]'
	for third in {0..255}; do
		printf "route = 198.18.$third.%s/32 via $HOST2\n" {0..127}
	done
} >>gw.ini
socket=/run/ipoib-fwd/control.sock

heap_of_gateway() {
	awk '/^RssAnon/ { print $2 }' "/proc/${LAB_PIDS[gw]}/status"
}

step "the default socket is private, and is not taken from a running gateway"
start gw ipoib-fwd --config gw.ini
logged gw "ready: .* $socket"
expect_equal mode "$(stat -c %a $socket)" 600
expect_failure 'is in use' ipoib-fwd --config gw.ini
expect_failure 'is not a socket' ipoib-fwd --config gw.ini --socket gw.ini
expect_failure 'must have 1 to 107 bytes' ipoib-fwd --config gw.ini --socket "$(printf 'x%.0s' {1..200})"

step "nonsense gets an error"
ask() {
	socat -t "$WAIT_SECONDS" - UNIX-CONNECT:$socket
}
expect_match reply "$(echo stats | ask)" '^\{"error":"expected one line'
expect_match reply "$(printf '{"command": "%%s%%n"}' | ask)" '^\{"error":"unknown command'
expect_match reply "$(head -c 1024 /dev/zero | ask)" 'less than 1024 bytes'

step "clients that never ask, or never read their answer, make way for others and end no capture"
start capture ipoibctl capture eth0 eth0.pcap
logged capture capturing
echo '{"command": "routes"}' >request
memory=$(heap_of_gateway)
for i in {1..64}; do
	start "deaf$i" socat -d -d -u OPEN:request,ignoreeof UNIX-CONNECT:$socket
	logged "deaf$i" 'starting data transfer'
	[ "$i" -gt 8 ] || start "mute$i" socat -u OPEN:/dev/null,ignoreeof UNIX-CONNECT:$socket
done
# Each of those would hold 4 MiB if its answer were made at once.
expect_equal "the heap has grown by 32 MiB" $(($(heap_of_gateway) - memory > 32768)) 0
answers h1 $HOST2
expect_equal routes "$(ipoibctl --json routes | jq '.routes | length')" $((256 * 128 + 2))
expect_failure 'cannot write the output' bash -c 'ipoibctl routes >/dev/full'
stop capture

step "more clients than are served at once all get a whole answer, and ipoibctl keeps none of it"
for i in {1..64}; do
	kill_hard "deaf$i"
done
ask <request >expected
for i in {1..70}; do
	start "reader$i" sh -c "socat -t 300 - UNIX-CONNECT:$socket <request | cmp - expected"
done
for i in {1..70}; do
	finish "reader$i"
done
for form in --json --; do
	prlimit --data=$((8 << 20)) ipoibctl $form routes >listed
	expect_equal "routes with $form" "$(grep -c 198.18 listed)" $((256 * 128))
done
ipoibctl --json routes | cmp - <(jq . expected)
expect_equal "an empty list" "$(ipoibctl --json groups)" $'{\n  "groups": []\n}'

step "an answer that is cut off is an error"
head -c 5000 expected >partial
start cut socat -d -d -t "$WAIT_SECONDS" UNIX-LISTEN:cut.sock 'SYSTEM:read -r _; cat partial'
logged cut 'listening on'
expect_failure 'no complete answer' ipoibctl --socket cut.sock routes

step "a capture whose reader has stalled ends on a signal"
mkfifo stalled
exec 7<>stalled
start capture ipoibctl capture eth0 stalled
logged capture capturing
ip netns exec h1 ping -q -f -c 100 -s 1400 -w "$WAIT_SECONDS" $HOST2
stop capture

step "a row of resolve has all its keys, also for an address on no IPoIB subnet"
expect_match resolve "$(ipoibctl --json resolve 192.0.2.77 | jq -c '.resolve[0] | {failed_step, has: has("lid")}')" \
	'"subnet","has":true'

step "the socket of a killed gateway is replaced, and a clean stop removes it"
kill -KILL "${LAB_PIDS[gw]}"
wait "${LAB_PIDS[gw]}" || true
start gw ipoib-fwd --config gw.ini
logged gw ready
kill -HUP "${LAB_PIDS[gw]}"
logged gw 'reloaded gw.ini'
ipoibctl interfaces
stop_gateway gw
[ ! -e $socket ] || fail "the socket was left behind"
