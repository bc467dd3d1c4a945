#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The command that measures the packet rate between two hosts. Here the rate is the emulator's.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"

RATE=$TOP/devtools/rate.sh
EAL=(-- --no-huge -m 256 --lcores "$(lab_lcores 2)")

softib up

step "the receiver says what to run, and both ends report a rate"
start receiver softib exec n1 "$RATE" "${EAL[@]}"
logged receiver 'dev rate --to '
address=$(sed -n 's/.*dev rate --to //p' receiver.log)
softib exec n2 "$RATE" --to "$address" --seconds 4 --size 1000 "${EAL[@]}" | tee sender.log
finish receiver
cat receiver.log
expect_match "the sender" "$(cat sender.log)" '^sent: [1-9][0-9]* packets/s'
read -r _ rate _ _ size _ < <(grep '^received: ' receiver.log)
expect_equal "the frames' size" "$size" 1000
# One whole second's packets are some of all that the switch delivered.
softib status --json | jq -e "$rate > 0 and .nodes.n1.traffic.rx_packets > $rate" ||
	fail "the receiver's rate is impossible"

step "mistakes are explained"
expect_failure 'nothing was sent' softib exec n2 "$RATE" --to "${address%:*}:ee" --seconds 3 "${EAL[@]}"
expect_failure 'there is no port' softib exec n2 "$RATE" --device ibdev=missing "${EAL[@]}"
expect_failure 'testpmd ended' softib exec n2 "$RATE" -- --no-huge -m 8
expect_failure 'expected a link address' "$RATE" --to 192.0.2.1
expect_failure '--size: expected a number from 64' "$RATE" --to "$address" --size 1e3
expect_failure 'expected a value after --seconds' "$RATE" --seconds
expect_failure '--size is for the sender' "$RATE" --size 100
expect_failure "unknown option '--fast'" "$RATE" --fast
softib down
