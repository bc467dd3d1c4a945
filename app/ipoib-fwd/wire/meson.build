# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'arp.c',
	'dhcp.c',
	'ipv4_options.c',
	'ipv6.c',
	'nd.c',
	'tcp.c',
)
