#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Each rule is broken on purpose, and the process must end with that rule's name.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

ulimit -c 0
printf '[node n1]\n[node virtual]\ngrh = required\n[node compact]\ncompact_av = on\n' >fabric.ini
softib up fabric.ini

step "the send that each mistake starts from is correct"
softib exec n1 softib_misuse none
softib exec virtual softib_misuse none
softib exec n1 softib_misuse none_on_rc

step "a leaked CQ alone is reported, but is not fatal"
output=$(softib exec n1 softib_misuse leaked_cq 2>&1)
expect_match "the report" "$output" "violation of rule leak"
expect_equal "count" "$(status .nodes.n1.violations.leak)" 1

while read -r mistake rule; do
	step "$mistake"
	node=n1
	[ "$rule" != wqe_grh ] || node=virtual
	[ "$mistake" != compact_multicast ] || node=compact
	expect_violation "$node" "$rule" softib_misuse "$mistake"
done < <(softib_misuse)

step "no rule went untested, and the aborted processes left nothing"
expect_equal "untested" "$(status '[.nodes[].violations | to_entries[]] | group_by(.key) |
	map(select(all(.value == 0))[0].key) | tojson')" "[]"
wait_for "the clients to go" status '.nodes.n1.clients == []'
