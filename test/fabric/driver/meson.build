# SPDX-License-Identifier: BSD-3-Clause
# Each program is built twice: on the driver as shipped, and with it under the sanitizers.
fixture_sources = files('fixture.c', 'rc_fixture.c') + port_test_sources
fixture = static_library('fixture', fixture_sources, dependencies: [port_test_deps, net_ipoib_internals])

foreach name : ['native', 'mbufs', 'ethernet', 'control', 'groups', 'routes', 'connected', 'fallback',
		'queues', 'ethdev', 'ownership', 'holding']
	executable(name, name + '.c', link_with: fixture,
		dependencies: [port_test_deps, net_ipoib, softib_step])
	executable(name + '_sanitized', name + '.c', no_fork_init, link_with: fixture, export_dynamic: true,
		dependencies: [port_test_deps, net_ipoib_sanitized_parts, softib_step],
		c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])
endforeach
executable('descriptors', 'descriptors.c', link_with: fixture,
	dependencies: [port_test_deps, net_ipoib_parts])
executable('headers', 'headers.c', link_with: fixture, dependencies: [port_test_deps, net_ipoib])
executable('starved', 'starved.c', link_with: fixture, dependencies: [port_test_deps, net_ipoib])
