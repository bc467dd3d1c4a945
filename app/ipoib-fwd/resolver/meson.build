# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'addresses.c',
	'arp.c',
	'budgets.c',
	'hosts.c',
	'nd.c',
	'neighbor_ops.c',
	'proxy.c',
	'releases.c',
	'reports.c',
	'resolver.c',
	'steering.c',
)
