# SPDX-License-Identifier: BSD-3-Clause
# Immediate binding keeps the dynamic linker out of the counts.
executable('bench', 'main.c', 'driver.c', 'emulator.c', 'far_end.c', 'footprint.c', 'stock.c', 'stock_rc.c',
	'stock_ud.c', port_test_sources, no_fork_init,
	c_args: '-Wno-missing-field-initializers', dependencies: [port_test_deps, net_ipoib, softib_step],
	link_args: '-Wl,-z,now', export_dynamic: true)
