# SPDX-License-Identifier: BSD-3-Clause
# Immediate binding keeps the dynamic linker out of the counts.
executable('bench', 'main.c', 'driver.c', 'stock.c', port_test_sources,
	include_directories: include_directories('../../app/softib'),
	dependencies: [port_test_deps, net_ipoib], link_args: '-Wl,-z,now')
