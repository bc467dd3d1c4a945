#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# An adapter is taken out under a program of ours, and under stock testpmd.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

step "through the API"
start_on mlx5 mlx5 removal mlx5
start_on hfi1 hfi1 removal hfi1
finish mlx5
finish hfi1

step "testpmd answers pings"
softib up
start_tap_host host n1 192.0.2.1/24
mkfifo commands
: >echo.log
stdbuf -oL softib exec n2 "${TESTPMD[@]}" "${TESTPMD_DRIVER[@]}" --vdev net_ipoib0 -- --interactive \
	--no-mlockall --no-flush-rx --forward-mode=icmpecho --auto-start --mask-event intr_lsc \
	>>echo.log 2>&1 <commands &
LAB_PIDS[echo]=$!
exec {commands}>commands
logged echo 'testpmd> '
start pings ip netns exec host ping -i 0.01 192.0.2.2
logged pings 'icmp_seq=..'

step "it is told of the removal, and lets go of everything"
softib adapter n2 remove
logged echo 'Port 0: device removal event'
logged echo 'Now total ports is 0'
expect_equal "open on the adapter" "$(status '.nodes.n2.clients | length')" 0

step "as Ethernet, the port is refused"
softib adapter n2 insert ethernet
echo 'port attach net_ipoib0' >&"$commands"
logged echo 'is an Ethernet port.*net_mlx5'

step "as InfiniBand under a new name, it is attached and answers again"
softib adapter n2 remove
softib adapter n2 insert infiniband ibp59s0
printf '%s\n' stop 'port attach net_ipoib0' 'port start all' start >&"$commands"
logged echo 'link up: .* on ibp59s0 port 1'
kill_hard pings
ip -n host neighbor flush all
ip netns exec host ping -c 3 -i 0.01 -w "$WAIT_SECONDS" 192.0.2.2
echo quit >&"$commands"
finish echo
stop_testpmd host
expect_no_violations
