# SPDX-License-Identifier: BSD-3-Clause
shared_module('rte_net_bench', 'laps.c', 'meter.c', 'packets.c', 'scenario.c', 'side.c', 'vdev.c',
	'../../lib/verbs_host.c',
	include_directories: ipoib_include,
	dependencies: [port_test_deps, dpdk_sdk, softib_step], gnu_symbol_visibility: 'hidden',
	link_args: '-Wl,-z,now')
