# SPDX-License-Identifier: BSD-3-Clause
# The lists are separate so that ipoibctl and the unit tests can take the parts that they need.
fwd_include = declare_dependency(include_directories: '.')
fwd_dependencies = [fwd_include, net_ipoib, cc.find_library('rte_net_bond'), ibumad, inih, jansson,
	mnl, threads, cc.find_library('m')]

fwd_client_sources = files('control/address.c', 'log.c')
fwd_core_sources = fwd_client_sources + files('counters.c', 'eal.c', 'eal_words.c', 'gateway.c',
	'ip.c', 'kernel_iface.c', 'sizing.c', 'sysfs.c')
subdir('check')
subdir('config')
subdir('control')
subdir('datapath')
subdir('host')
subdir('ports')
subdir('resolver')
subdir('tables')
subdir('wire')

# Packing the fast loop's scalar stores into vectors takes more instructions than it saves.
fwd_core = static_library('fwd_core', fwd_core_sources, dependencies: fwd_dependencies,
	c_args: cc.get_supported_arguments('-fno-tree-slp-vectorize'))
executable('ipoib-fwd', fwd_check_sources + files('main.c'), link_with: fwd_core,
	dependencies: fwd_dependencies,
	install: true, install_rpath: '$ORIGIN' / prefix_from_bindir / get_option('libdir'))
install_data('completion.sh', rename: 'ipoib-fwd', install_dir: completions_dir)
