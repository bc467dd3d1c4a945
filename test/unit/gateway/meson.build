# SPDX-License-Identifier: BSD-3-Clause
fwd_sanitized = static_library('fwd_sanitized', fwd_core_sources, c_args: sanitizers,
	dependencies: fwd_dependencies, override_options: ['optimization=1'])
gateway_test_sources = {
	'burst': files('rig.c'),
	'codec': [],
	'config': [],
	'neighbor': [],
	'ports': files('rig.c'),
	'router': files('host_cases.c', 'icmp_cases.c', 'source_cases.c',
		'ipv4_cases.c', 'ipv6_cases.c', 'mirror_cases.c',
		'reload_cases.c', 'request_cases.c', 'resolver_cases.c', 'rig.c', 'service_cases.c',
		'shortage_cases.c'),
}
foreach name, helpers : gateway_test_sources
	unit_tests += {
		'name': 'gateway_' + name,
		'sources': helpers + files(name + '_test.c', 'support.c'),
		'dependencies': fwd_dependencies + [test_lib, net_ipoib_internals,
			cc.find_library('rte_net_ring')],
		'plain': [declare_dependency(link_with: fwd_core)],
		'sanitized': [declare_dependency(link_with: fwd_sanitized)],
	}
endforeach
