# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'addresses.c',
	'arp.c',
	'hosts.c',
	'nd.c',
	'neighbor_ops.c',
	'releases.c',
	'resolver.c',
)
