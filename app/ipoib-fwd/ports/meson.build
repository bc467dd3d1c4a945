# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'device.c',
	'monitor.c',
	'pools.c',
	'port.c',
	'queues.c',
)
