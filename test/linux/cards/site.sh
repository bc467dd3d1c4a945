# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# The set-up of fabric.sh, with what a site adds: host interfaces, a second adapter, and a second host
# on the fabric. That host, other, is an ipoib-fwd on node n3.

# shellcheck source=fabric.sh
. "$(dirname "${BASH_SOURCE[0]}")/fabric.sh"

OTHER=192.0.2.3

# reload SED_SCRIPT: goes over to the first config, with that change.
reload() {
	sed "$1" first.ini >gw.ini
	ctl gw reload
	addresses_ready gw
}

kernel_routes_are() {
	wait_for "$1 routes of the kernel's" ctl_holds gw host ".current and .routes == $1"
}

linux_finds() {
	shows "${2#*:*:*:*:}" linux ip neighbour show "$1"
}

other_ctl() {
	shared gw ipoibctl --socket /run/other.sock "$@"
}

site_up() {
	printf '[node n1]\n[node n2]\n[node n3]\n[node second]\nhost = n2\n' >fabric.ini
	cat >other.ini <<-EOF
		[eal]
		options = --no-huge -m 128 --no-pci
		[routes]
		route = default via $OURS4
		[interface ib0]
		device = net_ipoib0
		address = $OTHER/24
	EOF
	fabric_up "$LAB/fabric.ini"
	start_inside other "${FABRIC[@]}" exec n3 ipoib-fwd --config "$LAB/other.ini" --socket /run/other.sock
	sed 's/^.interface \(.*\).$/&\nhost_interface = fwd-\1/' gw.ini >first.ini
	reload ''
	logged other 'ib0: link up'
	all_forward
	answers eth $OTHER
}

site_down() {
	guest gw kill "$(<other.pid)"
	logged other '^exit status 0$'
	fabric_down
}
