# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'device.c',
	'drivers.c',
	'health.c',
	'monitor.c',
	'pools.c',
	'port.c',
	'probe.c',
	'queues.c',
	'vlan_filter.c',
)
