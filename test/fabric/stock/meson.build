# SPDX-License-Identifier: BSD-3-Clause
executable('witness', 'witness.c', '../../lib/verbs_host.c', include_directories: ipoib_include,
	dependencies: [port_test_deps, dpdk])
