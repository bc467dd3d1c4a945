#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Several switches, a standby SM, and faults of the SA and the CM.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

is_member() {
	softib exec n3 saquery --smkey 1 MCMR | grep -q "PortGid\.*$(status ".nodes.$1.gid")$"
}

# lost_cm_mads SEED
lost_cm_mads() {
	local before
	before=$(status .nodes.n1.drops.mad_lost)
	softib fault n1 cm-loss 30 "$1"
	softib exec n1 softib_peer send_cm lid="$(lid_of n2)" count=1000
	status ".nodes.n1.drops.mad_lost - $before"
}

ask_path() {
	softib exec n1 saquery "$@" --src-to-dst "$(lid_of n1):$(lid_of n2)"
}

printf '[fabric]\nswitches = 3\nstandby_sm = on\n' >fabric.ini
printf '[node n%d]\nswitch = %d\n' 1 1 2 2 3 3 >>fabric.ini
softib up fabric.ini

step "a ring of switches outlasts the loss of any one trunk"
expect_equal switches "$(softib exec n1 ibswitches | wc -l)" 3
for trunk in 1 2 3; do
	softib trunk "$trunk" down
	exchange n1 n2
	exchange n3 n1
	softib trunk "$trunk" up
done
expect_failure "expected 1 to 3" softib trunk 4 down

step "the standby takes over, and then has a standby itself"
for round in 1 2 3; do
	standby=$(status '.standby_sm | select(.running) | [.pid, .lid] | tojson')
	expect_match "round $round" "$(softib exec n1 sminfo "$(status .standby_sm.lid)")" STANDBY
	softib sm failover
	expect_equal "the master" "$(status '.sm | [.pid, .lid] | tojson')" "$standby"
	expect_equal "the nodes' SM" "$(status '[.nodes[].sm_lid] | unique[]')" "$(status .sm.lid)"
done

step "a quiet change of LID tells only that node, and keeps the groups"
mlid=$(softib exec n1 softib_peer join)
softib exec n2 softib_peer join
listen bystander n1 mlid="$mlid" count=0
listen moved n2 count=0
softib lid n2 77 --quiet
logged moved 'event: LID change; lid 77'
is_member n1 || fail "n1 is no longer in the group"
send n2 mlid="$mlid"
logged bystander '^packet 0: .* LID 77$'
expect_equal "the bystander's events" "$(grep -c event bystander.log)" 0
softib link n1 down
softib link n1 up
logged bystander 'event: client reregistration'

step "another agent leaves a group"
softib fault n2 leave
! is_member n2 || fail "n2 is still in the group"
expect_failure "is node n2 a full member" softib fault n2 leave ff12:401b:ffff::ffff:ffff
expect_failure "is no MGID" softib fault n2 leave fe80::1

step "the SA is silent, busy or late, and queries are counted"
softib fault n1 sa-loss 100
expect_failure "timed out" ask_path -t 50
softib fault n1 clear
softib fault n1 sa-busy 100
expect_failure "0x0001" ask_path
softib fault n1 sa-busy 0
softib fault n1 sa-delay 300
begin=${EPOCHREALTIME/./}
expect_match "the late answer" "$(ask_path -t 20000)" 'dlid\.+77$'
((${EPOCHREALTIME/./} - begin >= 300000)) || fail "the answer was not delayed"
expect_equal "queries" "$(status '.nodes.n2.sa_queries | tojson')" \
	'{"path":0,"join":1,"leave":0,"group":0,"other":0}'
status '.nodes.n1.sa_queries.path > 0'

step "only the next joins are refused, and the membership stays"
softib fault n1 clear
softib exec n1 softib_peer join
softib fault n1 sa-refuse 2
ask_path
for round in 1 2; do
	expect_failure "status == 0" softib exec n1 softib_peer join
done
is_member n1 || fail "n1 is no longer in the group"
softib exec n1 softib_peer join
expect_equal "joins" "$(status .nodes.n1.sa_queries.join)" 5

step "a seed decides which CM MADs are lost"
lost=$(lost_cm_mads 7)
((lost > 250 && lost < 350)) || fail "$lost of 1000 were lost"
expect_equal "the rest" "$(status .nodes.n2.drops.mad_no_agent)" $((1000 - lost))
expect_equal "the same seed" "$(lost_cm_mads 7)" "$lost"
[ "$(lost_cm_mads 8)" != "$lost" ] || fail "the seed has no effect"
expect_failure "is no percentage" softib fault n1 cm-loss 101
