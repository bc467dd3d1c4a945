# SPDX-License-Identifier: BSD-3-Clause
executable('forger', 'forger.c', '../../lib/verbs_host.c',
	dependencies: [port_test_deps, dpdk], include_directories: ipoib_include)
