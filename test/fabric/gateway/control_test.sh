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

step "clients that never ask, or never read their answer, hold up nobody"
echo '{"command": "routes"}' >request
for i in {1..12}; do
	start "mute$i" socat -d -d -u OPEN:/dev/null,ignoreeof UNIX-CONNECT:$socket
	start "deaf$i" socat -d -d -u OPEN:request,ignoreeof UNIX-CONNECT:$socket
	logged "mute$i" 'starting data transfer'
	logged "deaf$i" 'starting data transfer'
done
answers h1 $HOST2
expect_equal routes "$(ipoibctl --json routes | jq '.routes | length')" $((256 * 128 + 2))
expect_failure 'cannot write the output' bash -c 'ipoibctl routes >/dev/full'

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
