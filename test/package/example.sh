#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# example.sh PROGRAM: a build of examples/echo.c answers Linux, which stock testpmd puts on the fabric.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

example=(softib exec n2 "$1" --no-huge -m 256 --no-pci --no-shconf --lcores "$(lab_lcores 1)" -a mlx5)

pings() {
	ip netns exec host ping -c 3 -i 0.05 -w "$WAIT_SECONDS" "$@" 192.0.2.2 | tee ping.log
	! grep -Eqi 'wrong|bad|DUP' ping.log || fail "an answer was damaged"
}

expect_match --help "$("$1" --help)" '^Usage: ipoib-echo '
expect_match --version "$("$1" --version)" '^ipoib-echo on DPDK [0-9]+\.'

softib up
expect_failure 'must be --vdev net_ipoib,framing=native' "${example[@]}" --vdev net_ipoib -- 192.0.2.2
start example "${example[@]}" --vdev net_ipoib,framing=native -- 192.0.2.2
logged example 'link up: .*mlx5 direct verbs'
start_tap_host host n1 192.0.2.1/24

step "the example answers ARP, and the first ping"
pings -s 1471
expect_answers "$(cat ping.log)" 3

step "it asks for an address that it has not heard of"
ip -n host address add 192.0.2.3/24 dev eth0
pings -I 192.0.2.3

stop_testpmd host
stop example
softib down
