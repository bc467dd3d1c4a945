# SPDX-License-Identifier: BSD-3-Clause
soak_sources = files('accounts.c', 'faults.c', 'main.c', 'node.c', 'packets.c', 'traffic.c',
	'../ports/usage.c', '../../lib/port.c')
soak_deps = [port_test_deps, jansson, threads]

# The driver as shipped is for the long run.
executable('soak', soak_sources, dependencies: [soak_deps, net_ipoib_parts],
	override_options: ['optimization=1'], build_by_default: false)

executable('soak_address', soak_sources, dependencies: [soak_deps, net_ipoib_sanitized_parts],
	c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])

executable('soak_thread', soak_sources, ipoib_sources, 'thread_sanitizer.c',
	dependencies: [soak_deps, net_ipoib_internals],
	c_args: ['-fsanitize=thread', '-include', meson.current_source_dir() / 'thread_sanitizer.h',
		'-g1'],
	link_args: '-fsanitize=thread', override_options: ['optimization=1'])

executable('recovery', 'recovery.c', '../ports/usage.c', no_fork_init, link_with: fixture,
	export_dynamic: true, dependencies: [soak_deps, net_ipoib_sanitized_parts],
	c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])
