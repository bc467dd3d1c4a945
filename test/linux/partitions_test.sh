#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# A P_Key child interface of Linux talks inside its partition, and to nothing outside it.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"
# shellcheck source=modes.sh
. "$TOP/test/linux/modes.sh"

CHILD=198.51.100.1
INSIDER=198.51.100.2
OUTSIDER=198.51.100.3

# set_membership OF_LINUX OURS: each is full or limited.
set_membership() {
	cat >partitions.conf <<-EOF
		Default=0x7fff, ipoib : ALL=full;
		Other=0x0001, ipoib : ALL=full;
		Storage=0x0002, ipoib : 0x0002c90300500001=$1, 0x0002c90300500002=$2;
	EOF
	softib partitions partitions.conf
}

wrong_pkeys_exceed() {
	softib status --json | jq -e ".nodes.n2.drops.wrong_pkey | select(. > $1)"
}

each_speaks_first() {
	forget_neighbors linux insider
	"$1" linux $INSIDER
	forget_neighbors linux insider
	"$1" insider $CHILD
}

softib up
set_membership full full
boot_guest linux n1
await_guest linux
guest_link_up linux ib0 $LINUX4/24
guest linux ip link add link ib0 name storage type ipoib pkey 0x8002
guest_link_up linux storage $CHILD/24
# Otherwise ib0 would answer for the child's address.
guest linux sysctl -w net.ipv4.conf.all.arp_ignore=1

step "a port in another partition, even on a member's adapter, is out of reach"
start_tap_host outsider n2 $OUTSIDER/24
ip -n outsider address add $OURS4/24 dev eth0
answers outsider $LINUX4
unreachable outsider $CHILD
unreachable linux $OUTSIDER
drops=$(wrong_pkeys_exceed -1)
guest linux ip neighbour replace $OUTSIDER lladdr "$(link_address_of outsider)" dev storage
expect_failure ' 0 received' guest linux ping -c 1 -W 1 $OUTSIDER
wait_for "the adapter to refuse the child's P_Key" wrong_pkeys_exceed "$drops"
remove_host outsider

step "two full members"
start_tap_host insider n2 $INSIDER/24 pkey=0x8002
each_speaks_first answers
transfer linux insider $INSIDER

step "we are a limited member"
set_membership full limited
each_speaks_first answers_soon
remove_host insider
start_tap_host insider n2 $INSIDER/24 pkey=0x8002
each_speaks_first answers

step "connections stay in the partition"
guest linux ip link set storage type ipoib mode connected
ask /ipoib/mode,0,connected
uses_connections insider $CHILD

step "Linux is a limited member"
set_membership limited full
shows '^0x0002$' linux sh -c 'cat /sys/class/infiniband/remote0/ports/1/pkeys/[0-3]'
each_speaks_first answers_soon
uses_connections insider $CHILD
transfer insider linux $CHILD

step "two limited members cannot talk"
set_membership limited limited
each_speaks_first unreachable

remove_host insider
stop_guest linux
softib down
