# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# What softib's scenarios share.

# shellcheck source=../../../devtools/lab.sh
. "$(dirname "${BASH_SOURCE[0]}")/../../../devtools/lab.sh"
PATH=$BUILD/test/fabric/softib:$PATH

# listen NAME NODE [SETTING...]: starts a listener, and sets QPN to its QP's number.
listen() {
	start "$1" softib exec "$2" softib_peer listen "${@:3}"
	logged "$1" '^listening'
	# shellcheck disable=SC2034 # for the scenario
	QPN=$(sed -n 's/^listening on QP //p' "$LAB/$1.log")
}

# send NODE [SETTING...]
send() {
	softib exec "$1" softib_peer send "${@:2}"
}

# expect_drop NODE REASON COMMAND...: COMMAND must raise that counter by exactly one.
expect_drop() {
	local counter=.nodes.$1.drops.$2 before
	before=$(status "$counter")
	"${@:3}"
	wait_for "$counter to pass $before" status "$counter == $before + 1"
}

# expect_violation NODE RULE PROGRAM MISTAKE: the program must be ended for breaking that rule.
expect_violation() {
	local counter=.nodes.$1.violations.$2 result=0 before output
	before=$(status "$counter")
	output=$(timeout "$WAIT_SECONDS" softib exec "$1" "$3" "$4" 2>&1) || result=$?
	expect_match "$4" "$output" "^softib: violation of rule $2 by $3: ."
	expect_equal "exit status" "$result" $((128 + $(kill -l ABRT)))
	[[ $2 != wqe_* && $2 != key_* ]] || expect_match "the dump" "$output" \
		'^  0000:( [0-9a-f]{8}){4}$'
	expect_equal "count" "$(status "$counter")" $((before + 1))
}

# exchange FROM TO: ten packets must get through.
exchange() {
	listen exchange "$2" count=10
	send "$1" lid="$(lid_of "$2")" qpn="$QPN" count=10
	logged exchange '^packet 9:'
	finish exchange
}

expect_no_drops() {
	expect_equal "drops" \
		"$(status '[.nodes[].drops // {} | to_entries[] | select(.value > 0)] | tojson')" \
			"[]"
}

expect_quiet_opensm() {
	expect_equal "errors in OpenSM's log" \
		"$(grep -E 'ERR|[Ee]rror' "$SOFTIB_DIR/opensm/opensm.log")" ""
}

listens_on() {
	[ -n "$(ss -Hltn "sport = $1")" ]
}

# pair SERVER_NODE CLIENT_NODE TCP_PORT COMMAND...: starts both ends, named after the port.
pair() {
	start "server$3" softib exec "$1" "${@:4}" -p "$3"
	wait_for "the server on port $3" listens_on "$3"
	start "client$3" softib exec "$2" "${@:4}" -p "$3" 127.0.0.1
}

# finish_pair TCP_PORT EXTENDED_REGEX
finish_pair() {
	finish "client$1"
	finish "server$1"
	expect_match "the client's result" "$(cat "client$1.log")" "$2"
}

# count_frames FILE DISPLAY_FILTER
count_frames() {
	tshark -r "$1" -Y "$2" 2>tshark.log | wc -l
}
