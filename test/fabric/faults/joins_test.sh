#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Ports that cannot join say why, ask at a pace, and come up unaided.
# shellcheck source=../../../devtools/lab.sh
. "$(dirname "$0")/../../../devtools/lab.sh"
# shellcheck source=../../../devtools/testpmd.sh
. "$TOP/devtools/testpmd.sh"

cat >fabric.ini <<-EOF
	[node slow]
	width = 1x
	speed = SDR
	[node narrow]
	mtu = 2048
	[node virtual]
	guid = none
	grh = required
EOF
echo 'Default=0x7fff : ALL=full;' >plain.conf
echo 'Default=0x7fff,ipoib,mtu=5 : ALL=full;' >large.conf
echo 'Default=0x7fff,ipoib,rate=2 : ALL=full;' >modest.conf
softib up fabric.ini --partitions plain.conf

tries() {
	softib status --json | jq -e ".nodes.slow.sa_queries | .join + .group | select(. >= $1)"
}

step "without the ipoib flag, the retries back off and create no group"
begin=$SECONDS
for node in slow narrow; do
	start_testpmd $node $node --vdev net_ipoib -- --disable-link-check --forward-mode=icmpecho
	logged $node 'does not exist'
done
wait_for "three tries" tries 3
# They come after about 0.5 s, 1.5 s and then every 4 s.
[ "$(tries 3)" -le $((4 + (SECONDS - begin) / 3)) ] || fail "$(tries 3) tries in $((SECONDS - begin)) s"
expect_equal "joins, each of which OpenSM logs as an error" "$(status .nodes.slow.sa_queries.join)" 1
expect_equal "groups at the SA" "$(softib exec narrow saquery -g)" ""

step "the message compares the port with the group"
softib partitions large.conf
logged slow 'The group needs 4096 bytes and 10 Gb/s, but the port has 4096 bytes and 2.5 Gb/s'
logged narrow 'The group needs 4096 bytes and 10 Gb/s, but the port has 2048 bytes and 100 Gb/s'
softib sm stop
softib partitions modest.conf
softib sm start
logged slow 'link up'
logged narrow 'link up'
stop_testpmd slow

step "a virtual function gets its GUID late"
start_tap_host host virtual 192.0.2.1/24 mode=connected
logged host 'link down: mlx5_0 port 1 has no GUID. Give a virtual function one'
if grep 'address [08]0:' host.log; then fail "an address was made from no GUID"; fi
expect_failure "'12' is no GUID" softib guid virtual 12
expect_failure 'is taken' softib guid virtual "$(softib status --json | jq -r .nodes.slow.guid)"
expect_failure 'no port that waits for a GUID' softib guid slow 0x12
softib guid virtual 0x0102030405060708
logged host 'link up: address 80:.*:01:02:03:04:05:06:07:08'
wait_for "an answer" ip netns exec host ping -c 1 -W 1 192.0.2.2
stop_testpmd host
stop_testpmd narrow
softib down
