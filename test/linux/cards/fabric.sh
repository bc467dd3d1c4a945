# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# The set-up of fabric_test.sh, and the checks that its steps are made of.

# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

ETH4=203.0.113.2 ETH6=2001:db8:1::2

# fabric ARGUMENT...: runs softib in the gateway's guest, whose own /run can hold its sockets.
FABRIC=(env SOFTIB_DIR=/run/softib XDG_CONFIG_HOME=/run softib)
fabric() {
	shared gw "${FABRIC[@]}" "$@"
}

# The guest linux reaches its bridge, in the gateway's guest, through a serial port of that guest.
boot_linux() {
	start_inside linux-bridge "${FABRIC[@]}" exec n1 "$BUILD/test/linux/guest_bridge" /run/linux.hca
	logged linux-bridge 'waiting for the guest'
	start_inside linux-relay sh -c 'socat -b 65536 UNIX-CONNECT:/run/linux.hca /dev/vport*p1'
	boot_on_bridge linux
}

# fabric_up [FABRIC_FILE]
fabric_up() {
	card_to_host eth "$VIRTIO,mq=on,vectors=10" 4
	boot_gateway_guest -device virtio-serial-pci -device virtserialport,chardev=hca \
		-chardev "socket,id=hca,server=on,wait=off,path=$LAB/linux.hca"
	host_up eth 9000 $ETH4/24 $ETH6/64
	fabric up "$@"
	boot_linux
	cat >gw.ini <<-EOF
		[eal]
		options = $FOUR_LCORES
		[interface ib0]
		device = net_ipoib0
		address = $OURS4/24
		address = $OURS6/64
		[interface eth0]
		device = ${CARD_ADDRESS[eth]}
		mtu = 9000
		address = ${ETH4%.*}.1/24
		address = ${ETH6%:*}:1/64
	EOF
	start_card_gateway "${FABRIC[@]}" exec n2
	await_guest linux
	linux_up
	guest linux ip route add default via "$OURS4"
	guest linux ip route add default via "$OURS6"
}

fabric_down() {
	stop_card_gateway
	guest linux rmmod remote_hca
	expect_quiet_kernel linux
	power_off linux
	logged linux-bridge '^exit status 0$'
	fabric status --json | jq -e '[.nodes[].violations[]?] | add == 0' ||
		fail "the fabric saw broken rules or leaks"
	fabric down
	stop_gateway_guest
}

all_forward() {
	addresses_ready gw
	answers linux $ETH4
	answers linux $ETH6
	answers eth "$LINUX4"
	answers eth "$LINUX6"
}

# ping_draws EXTENDED_REGEX HOST PING_ARGUMENT...: one ping, which must draw that error.
ping_draws() {
	expect_failure "$1" on "$2" ping -n -c 1 -W "$WAIT_SECONDS" "${@:3}"
}

# forged_source_is_dropped HOST GATEWAY_INTERFACE ADDRESS/LENGTH DESTINATION
forged_source_is_dropped() {
	local before link options=()
	[[ $3 != *:* ]] || options=(nodad)
	link=$(interface_of "$1")
	before=$(counter gw "$2" .drops.source_check_failed)
	on "$1" ip address add "$3" dev "$link" "${options[@]}"
	# With the neighbour known, no ARP request or solicitation names that source.
	on "$1" sh -c "echo forged | socat -u - 'UDP:$(bracketed "$4"):9,bind=$(bracketed "${3%/*}")'"
	counted gw "$2" ".drops.source_check_failed == $before + 1"
	on "$1" ip address del "$3" dev "$link"
}

bracketed() {
	if [[ $1 == *:* ]]; then echo "[$1]"; else echo "$1"; fi
}

# send_frame NAMESPACE HEXADECIMAL...
send_frame() {
	local hex
	printf -v hex %s "${@:2}"
	basenc --base16 -d <<<"${hex^^}" | on "$1" socat -u - INTERFACE:eth0
}
