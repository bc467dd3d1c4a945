#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# service.sh ROOT: boots a Debian root that has the packages, and has its systemd run the gateway.
# shellcheck source=../../devtools/lab.sh
. "$(dirname "$0")/../../devtools/lab.sh"
# shellcheck source=../../devtools/guest.sh
. "$TOP/devtools/guest.sh"

ROOT=$1
WAIT_SECONDS=$GUEST_SECONDS
FABRIC=SOFTIB_DIR=/run/fabric

vm() {
	guest vm "$@"
}

# write FILE LINE...: through the guest, whose cache would hide a change made from here.
write() {
	# shellcheck disable=SC2016 # for the guest's shell
	vm sh -ec 'mkdir -p "${0%/*}"; printf "%s\n" "$@" >"$0"' "$@"
}

unit() {
	vm systemctl show --value --property "$1" ipoib-fwd
}

unit_has() {
	[ "$(unit "$1")" = "$2" ]
}

journal() {
	vm sh -ec 'journalctl --sync; journalctl --no-pager --output cat --unit ipoib-fwd'
}

# control VERB
control() {
	vm systemctl "$1" ipoib-fwd || fail "systemctl $1:"$'\n'"$(journal)"
}

# configure LINE...: the gateway's file, with those lines behind its Ethernet interface.
configure() {
	write /etc/ipoib-fwd.ini '[eal]' 'options = -l 0' \
		'[interface eth0]' 'device = net_af_packet0,iface=cable' 'address = 198.51.100.1/24' \
		'host_interface = twin0' "$@"
}

# override SETTING...: in place of earlier ones.
override() {
	write /run/systemd/system/ipoib-fwd.service.d/override.conf '[Service]' "$@"
	vm systemctl daemon-reload
}

answers_soon() {
	wait_for "an answer from $1" vm ip netns exec host ping -nq -c 1 -W 1 "$1"
}

boot_systemd vm "$ROOT"
vm ip netns add host
vm ip link add name cable type veth peer name eth0 netns host
vm ip link set cable up
vm ip -n host address add 198.51.100.2/24 dev eth0
vm ip -n host link set eth0 up
vm ip -n host route add default via 198.51.100.1

step "a mistake in the file is reported, and not tried again"
configure 'mtu = large'
expect_failure 'ipoib-fwd.service failed' vm systemctl start ipoib-fwd
expect_match "the journal" "$(journal)" '/etc/ipoib-fwd.ini:7: .*mtu'
expect_equal "the unit's state" "$(unit SubState)" failed

step "the unit as shipped runs it on hugepages, with a host interface"
configure
control start
limits=$(vm cat "/proc/$(unit MainPID)/"{limits,status})
expect_match "its limits" "$limits" '^Max locked memory +unlimited'
expect_match "its system call filter" "$limits" '^Seccomp:\s+2'
expect_match "its hugepages" "$limits" '^HugetlbPages:\s+[1-9]'
answers_soon 198.51.100.1
wait_for "the kernel to reach the host through the twin" vm ping -nq -c 1 -W 1 198.51.100.2

step "a reload applies a good file, and fails on a bad one"
first=$(unit MainPID)
configure 'address = 203.0.113.1/24'
control reload
answers_soon 203.0.113.1
configure 'mtu = large'
expect_failure 'ipoib-fwd.service failed' vm systemctl reload ipoib-fwd
answers_soon 203.0.113.1
expect_equal "its process" "$(unit MainPID)" "$first"

step "it is started again after it was killed"
configure
vm systemctl kill --signal KILL ipoib-fwd
wait_for "a restart" unit_has NRestarts 1
wait_for "the new gateway" unit_has SubState running
answers_soon 198.51.100.1
control stop
expect_equal "how it ended" "$(unit Result)" success

step "it may open InfiniBand's device nodes, but no others"
vm sh -ec 'mknod /dev/verbs c 231 192; mknod /dev/mad c 231 0'
override 'ExecStartPre=-/usr/bin/cat /dev/verbs /dev/mad /dev/ttyS2'
control start
control stop
# With no adapter, an open that systemd lets through ends in the kernel's own error.
expect_match "the journal" "$(journal)" '/dev/verbs: No such device'
expect_match "the journal" "$(journal)" '/dev/mad: No such device'
expect_match "the journal" "$(journal)" '/dev/ttyS2: Operation not permitted'

step "within the same limits, it routes to a host on softib"
vm env "$FABRIC" softib up
override "Environment=$FABRIC" "ReadWritePaths=${FABRIC#*=}" \
	'ExecStart=' 'ExecStart=softib exec n1 ipoib-fwd --config /etc/ipoib-fwd.ini'
write /run/far.ini '[eal]' 'options = --no-huge' '[interface ib0]' 'device = net_ipoib0' \
	'address = 192.0.2.2/24' '[routes]' 'route = 0.0.0.0/0 via 192.0.2.1'
vm systemd-run --service-type notify --unit far --setenv "$FABRIC" \
	softib exec n2 ipoib-fwd --config /run/far.ini --socket /run/far.sock
configure '[interface ib0]' 'device = net_ipoib0' 'address = 192.0.2.1/24' 'host_interface = twin1'
control start
answers_soon 192.0.2.2
control stop
expect_equal "how it ended" "$(unit Result)" success
expect_equal "clean ends" "$(journal | grep -c 'stopped, every mbuf returned')" 3
vm systemctl stop far
vm env "$FABRIC" softib down
power_off vm
