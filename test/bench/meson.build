# SPDX-License-Identifier: BSD-3-Clause
# Immediate binding keeps the dynamic linker out of the counts.
executable('bench', 'main.c', 'driver.c', 'emulator.c', 'far_end.c', 'footprint.c', 'stock.c', 'stock_rc.c',
	'stock_ud.c', port_test_sources, no_fork_init,
	include_directories: include_directories('../../app/softib'),
	c_args: '-Wno-missing-field-initializers', dependencies: [port_test_deps, net_ipoib],
	link_args: '-Wl,-z,now', export_dynamic: true)
