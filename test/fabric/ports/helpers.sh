# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# What the scenarios about kinds of port share.

# shellcheck source=../softib/helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/../softib/helpers.sh"
# shellcheck source=../../../devtools/two-gateways.sh
. "$TOP/devtools/two-gateways.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

# says NODE EXTENDED_REGEX EAL_OPTION...: testpmd ends once its link is up, and must have said that.
says() {
	local output result=0
	output=$(softib exec "$1" "${TESTPMD[@]}" "${TESTPMD_DRIVER[@]}" "${@:3}" -- \
		--no-mlockall --total-num-mbufs 4096 --no-lsc-interrupt 2>&1 </dev/null) || result=$?
	[ "$result" -le 1 ] || fail "testpmd ended with status $result: $output"
	expect_match "testpmd ${*:3} on $1" "$output" "$2"
}

# start_on NAME KIND PROGRAM [ARGUMENT...]: runs it on a fabric of its own, of that kind of adapter.
start_on() {
	local -x SOFTIB_DIR=$LAB/$1
	{
		[ "$2" = mlx5 ] || printf '[fabric]\nsa_mtu = 10240\n'
		printf '[node subject]\nadapter = %s\n[node partner]\nhost = subject\nadapter = %s\n' "$2" "$2"
	} >"$1.ini"
	softib up "$1.ini"
	start "$1" softib exec subject "$BUILD/test/fabric/ports/$3" "${@:4}"
}
