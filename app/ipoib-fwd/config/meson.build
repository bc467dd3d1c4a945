# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'check_arp_sources.c',
	'check_ifaces.c',
	'check_routes.c',
	'config.c',
	'devargs.c',
	'global_keys.c',
	'iface_keys.c',
	'intern.c',
	'queries.c',
	'route_keys.c',
	'syntax.c',
	'values.c',
)
