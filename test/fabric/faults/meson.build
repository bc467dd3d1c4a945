# SPDX-License-Identifier: BSD-3-Clause
executable('faults', 'rig.c', 'fabric_cases.c', 'pressure_cases.c', no_fork_init,
	link_with: fixture, export_dynamic: true,
	dependencies: [port_test_deps, net_ipoib_sanitized_parts],
	c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])
executable('administrator', 'administrator.c', no_fork_init, link_with: fixture, export_dynamic: true,
	dependencies: [port_test_deps, net_ipoib_sanitized_parts],
	c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])
