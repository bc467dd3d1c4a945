# SPDX-License-Identifier: BSD-3-Clause
subject_sources = files('subject.c', 'usage.c')
subject_deps = [port_test_deps, jansson, threads]

executable('removal', 'removal.c', subject_sources, link_with: fixture,
	dependencies: [subject_deps, net_ipoib_sanitized_parts],
	c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])

# Its hundreds of rounds can afford only the leak checker. That also zeroes what malloc() returns,
# without which the hfi1 provider hangs on an uninitialised mutex when it cannot map a ring.
executable('setup_faults', 'setup_faults.c', subject_sources, no_fork_init, link_with: fixture,
	dependencies: [subject_deps, net_ipoib], link_args: '-fsanitize=leak', export_dynamic: true)
