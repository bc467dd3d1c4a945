#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# The config files of version 0.1.0 still open whole. Those in released/ must never be edited.
# shellcheck source=helpers.sh
. "$(dirname "$0")/helpers.sh"

released=$TOP/test/fabric/gateway/released
softib up "$TOP/config/fabric.ini"

step "its examples"
while read -r name interfaces routes; do
	report=$(softib exec bare ipoib-fwd --config "$released/$name.ini" --check)
	expect_match "$name" "$report" ": ok \(interfaces: $interfaces, static routes: $routes\)$"
done <<-EOF
	gateway 2 1
	gateway-diskless 2 0
	gateway-one-subnet 2 0
	gateway-redundant 2 0
	gateway-storage 2 0
	gateway-tenants 4 2
	gateway-uplinks 3 2
EOF

step "its unusual forms"
cp "$released/unusual.ini" .
start_gateway unusual softib exec n1
wait_for_link unusual Fabric up
found=$(ctl unusual --json interfaces |
	jq -r '.interfaces[] | [.name, .table, .vlan, .mtu, .pkey, .addresses[]] | map(tostring) | join(" ")')
expect_equal interfaces "$found" "Fabric main null 2000 65535 192.0.2.1/24 192.0.2.2/24
0 main null 1500 null 203.0.113.0/31 198.18.0.1/32
Red.10 Red 10 1500 null 198.51.100.1/24 2001:db8::1/64 fe80::1/64"
found=$(ctl unusual --json routes | jq -r '.routes[] | select(.type == "static") |
	[.table, .destination, (.next_hops[] | .via, .interface)] | join(" ")' | sort)
expect_equal routes "$found" "Red 10.0.0.0/8 198.51.100.2 Red.10
Red ::/0 fe80::a Red.10 2001:db8::b Red.10
main 0.0.0.0/1 203.0.113.1 0
main 10.9.9.9/32 192.0.2.9 Fabric 203.0.113.1 0"
expect_match listeners "$(ss -Hltn)" '\[::1\]:9464'
stop_gateway unusual
softib down
