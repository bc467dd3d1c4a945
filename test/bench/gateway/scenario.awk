# SPDX-License-Identifier: BSD-3-Clause
# Writes a case's routes, for the gateway and for l3fwd, and the destinations of its packets.
# Takes the variables folder, family, neighbors and routes.

# A host's number is the end of its address. The router is number 1.
function address(side, host) {
	if (family == 4)
		return sprintf("198.%d.%d.%d", 18 + side, host / 256, host % 256)
	return sprintf("2001:db8:0:%x:202:c903:%x:%x", side + 1, host * 40503 % 65536, host)
}

# Each route has a /24 of its own, scattered over a quarter of the address space.
function network(route,    n) {
	n = route * 2592223 % 4194304
	return sprintf("%d.%d.%d", 16 + n / 65536, n / 256 % 256, n % 256)
}

function write_interface(side, name, device) {
	printf "[interface %s]\ndevice = %s\naddress = %s/%d\n", name, device, address(side, 1),
		prefix_length >config
	printf "R198.%d.0.0/%d %d\n", 18 + side, family == 4 ? prefix_length : 24, side \
		>(folder "/l3fwd4.rules")
	printf "R2001:db8:0:%x::/64 %d\n", side + 1, side >(folder "/l3fwd6.rules")
}

BEGIN {
	config = folder "/gateway.ini"
	destinations = folder "/destinations"
	prefix_length = family == 6 ? 64 : routes ? 16 : 24
	write_interface(0, "eth0", "net_bench0,folder=" folder)
	write_interface(1, "ib0", "net_ipoib0")
	# Under callgrind, or between its turns, a router's clock runs far ahead of its packets.
	print "[neighbors]\nreachable_time = 86400s\nsolicit_rate = 1000000" >config
	if (routes)
		print "probe_interval = 86400s" >config
	print "[routes]" >config
	for (i = 0; i < (routes ? routes : neighbors); i++) {
		side = i % 2
		host = 2 + int(i % neighbors / 2)
		if (routes)
			printf "route = %s.0/24 via %s\n", network(i), address(side, host) >config
		print side, routes ? network(i) "." (1 + i % 250) : address(side, host), host \
			>destinations
	}
}
