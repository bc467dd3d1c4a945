# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# The gateway on emulated PCI cards. It runs in the guest gw, which has an IOMMU and hugepages.
# Sourcing this file enters a lab. The guest sees $LAB, so gw.ini and the logs are in their usual
# places, and ctl and the checks work as they do with a gateway outside.
# shellcheck disable=SC2016 # the quoted scripts are for the guest's shell to expand
# shellcheck disable=SC2034,SC2120 # for the scenarios, of which most pass no options

# shellcheck source=../helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/../helpers.sh"
# shellcheck source=../../fabric/gateway/checks.sh
. "$TOP/test/fabric/gateway/checks.sh"
# shellcheck source=../../lib/plugins.sh
. "$TOP/test/lib/plugins.sh"

WAIT_SECONDS=$GUEST_SECONDS
# Without iommu_platform, QEMU's virtio devices would bypass the IOMMU.
VIRTIO=virtio-net-pci,disable-legacy=on,iommu_platform=on
FOUR_LCORES='--lcores 0@0,1@1,2@0,3@1'
GATEWAY_OPTIONS=() SWITCH_OPTIONS=() TAP_HOSTS=()
declare -A CARD_DEVICE=() CARD_ADDRESS=()

# add_card NAME DEVICE NETDEV: QEMU's options for a card and its cable. Each card gets a slot, and
# with it an IOMMU group, of its own.
add_card() {
	local slot=$((${#CARD_DEVICE[@]} + 1))
	CARD_DEVICE[$1]=$2,id=$1,netdev=$1-cable,bus=$1-slot,mac=02:00:00:00:01:0$slot,romfile=
	CARD_ADDRESS[$1]=0000:0$slot:00.0
	GATEWAY_OPTIONS+=(-device "pcie-root-port,id=$1-slot,chassis=$slot"
		-netdev "$3,id=$1-cable" -device "${CARD_DEVICE[$1]}")
}

# card_to_host NAME DEVICE [QUEUES]: its other end will be eth0 in the namespace NAME.
card_to_host() {
	add_card "$1" "$2" "tap,ifname=$1,script=no,downscript=no${3:+,queues=$3}"
	TAP_HOSTS+=("$1")
}

# card_to_switch NAME DEVICE: its other end will be the next of eth0, eth1... in the guest switch.
card_to_switch() {
	local near=$((6000 + 2 * ${#CARD_DEVICE[@]}))
	add_card "$1" "$2" "$(udp_cable $near $((near + 1)))"
	SWITCH_OPTIONS+=(-netdev "$(udp_cable $((near + 1)) $near),id=$1-cable"
		-device "virtio-net-pci,id=$1,netdev=$1-cable,speed=1000,duplex=full,romfile=")
}

# udp_cable OWN_PORT FAR_PORT
udp_cable() {
	echo "dgram,local.type=inet,local.host=127.0.0.1,local.port=$1,remote.type=inet,remote.host=127.0.0.1,remote.port=$2"
}

# A Linux guest stands for the switch, since this machine's kernel may lack bonds and VLANs.
boot_switch() {
	mkfifo "$LAB"/switch-qmp.{in,out}
	start_qemu switch cards=switch -m 256 -qmp "pipe:$LAB/switch-qmp" "${SWITCH_OPTIONS[@]}"
	qmp_open switch
}

# boot_gateway_guest [QEMU_OPTION...]: returns once all cards are bound as doc/hardware.md says.
boot_gateway_guest() {
	local host
	keep_few_plugins net_{virtio,e1000,vmxnet3}
	mkfifo "$LAB"/gw-qmp.{in,out}
	boot_sharing gw 512 'cards=vfio intel_iommu=on' -machine q35 -smp 2 \
		-device intel-iommu,intremap=on -qmp "pipe:$LAB/gw-qmp" \
		-virtfs "local,path=$LAB,mount_tag=lab,security_model=none" "${GATEWAY_OPTIONS[@]}" "$@"
	qmp_open gw
	guest gw sh -ec 'mount -t tmpfs run /host/run; mkdir "/host$0"; mount -t 9p -o trans=virtio lab "/host$0"' "$LAB"
	for host in "${TAP_HOSTS[@]}"; do
		ip netns add "$host"
		ip link set dev "$host" netns "$host" name eth0
		ip -n "$host" link set lo up
	done
	shared gw dpdk-devbind.py --bind vfio-pci "${CARD_ADDRESS[@]}"
}

# host_up HOST MTU ADDRESS/LENGTH...: each subnet's first address is the host's router.
host_up() {
	local address
	ip -n "$1" link set eth0 mtu "$2" up
	for address in "${@:3}"; do
		if [[ $address == *:* ]]; then
			ip -n "$1" address add "$address" dev eth0 nodad
			ip -n "$1" route add default via "${address%:*}:1"
		else
			ip -n "$1" address add "$address" dev eth0
			ip -n "$1" route add default via "${address%.*}.1"
		fi
	done
}

# qmp_open GUEST: answers the greeting of QEMU's monitor.
qmp_open() {
	read -r -t "$GUEST_SECONDS" <>"$LAB/$1-qmp.out" || fail "QEMU did not start for $1"
	qmp "$1" qmp_capabilities
}

# qmp GUEST COMMAND [JSON_ARGUMENTS]: returns once QEMU has carried it out.
qmp() {
	local line
	echo "{\"execute\": \"$2\"${3:+, \"arguments\": $3}}" 3<>"$LAB/$1-qmp.in" >&3
	while read -r -t "$GUEST_SECONDS" line; do
		[[ $line != '{"return"'* ]] || return 0
		[[ $line != '{"error"'* ]] || break
	done <>"$LAB/$1-qmp.out"
	fail "QEMU did not carry out '${*:2}': $line"
}

# set_cable CARD in|out
set_cable() {
	local arguments
	arguments=$(jq -cn --arg name "$1" --arg state "$2" '{$name, up: ($state == "in")}')
	qmp gw set_link "$arguments"
	[[ ${SWITCH_OPTIONS[*]} != *"id=$1,"* ]] || qmp switch set_link "$arguments"
}

# unplug_card CARD: the guest's kernel lets it go only when the gateway has.
unplug_card() {
	qmp gw device_del "{\"id\": \"$1\"}"
	wait_for "$1 to be unplugged" guest gw test ! -e "/sys/bus/pci/devices/${CARD_ADDRESS[$1]}"
}

# plug_card CARD: the kernel's driver takes it first. It is then bound again the way that driverctl
# would do it.
plug_card() {
	qmp gw human-monitor-command "{\"command-line\": \"device_add ${CARD_DEVICE[$1]}\"}"
	wait_for "$1 to be plugged" guest gw sh -c 'find "$0/" -name net | grep .' \
		"/sys/bus/pci/devices/${CARD_ADDRESS[$1]}"
	guest gw sh -ec 'cd "/sys/bus/pci/devices/$0"
		echo vfio-pci >driver_override; echo "$0" >driver/unbind; echo "$0" >/sys/bus/pci/drivers_probe' \
		"${CARD_ADDRESS[$1]}"
}

# start_inside NAME COMMAND...: as start, in the guest gw.
start_inside() {
	: >"$LAB/$1.log"
	shared gw sh -c '{ "$@" & echo $! >"$0.pid"; wait $!; echo "exit status $?"; } >>"$0.log" 2>&1 &' \
		"$LAB/$1" "${@:2}"
}

# start_card_gateway [COMMAND...]: runs ipoib-fwd on gw.ini, under COMMAND, until it is ready.
# It gets only the capabilities that the systemd unit leaves it.
start_card_gateway() {
	local capabilities
	capabilities=$(sed -n '/^CapabilityBoundingSet=/ { s/.*=//; s/CAP_/,+/g; s/ //g; p }' \
		"$TOP/config/ipoib-fwd.service")
	start_inside ipoib-fwd "$@" setpriv --no-new-privs --bounding-set "-all${capabilities,,}" \
		ipoib-fwd --config "$LAB/gw.ini" --socket /run/gw.sock
	logged ipoib-fwd '^ipoib-fwd: ready|^exit status'
	logged_now ipoib-fwd '^ipoib-fwd: ready'
}

stop_card_gateway() {
	guest gw kill "$(<"$LAB/ipoib-fwd.pid")"
	logged ipoib-fwd '^exit status'
	logged_now ipoib-fwd '^exit status 0$'
	logged_now ipoib-fwd 'stopped, every mbuf returned'
}

# logged_now NAME EXTENDED_REGEX
logged_now() {
	expect_match "$1's log" "$(<"$LAB/$1.log")" "$2"
}

# In place of the one for a gateway outside.
ctl() {
	shared "$1" ipoibctl --socket /run/gw.sock "${@:2}"
}

stop_gateway_guest() {
	expect_quiet_kernel gw
	power_off gw
}

# flows_arrive FROM_HOST TO_HOST TO_ADDRESS: a datagram from each of 64 ports, none of which may be
# lost. Cards and bonds spread them over their queues and members.
flows_arrive() {
	spawn "$2" flows socat -d -d -u UDP6-RECV:7000,reuseaddr CREATE:flows
	shows 'starting data transfer' "$2" cat flows.log
	answers "$1" "$3"
	on "$1" sh -c 'for port in $(seq 7001 7064); do
		echo "$port" | socat -u - "UDP:$0:7000,sourceport=$port" || exit; done' "$3"
	shows '^64$' "$2" sh -c 'sort -u flows | wc -l'
	end_spawned "$2" flows
}

# members_are INTERFACE JSON_LIST: waits until just those of the bond's members carry traffic.
members_are() {
	wait_for "members $2" ctl_holds gw interfaces ".name == \"$1\" and [.members[].active] == $2"
}
