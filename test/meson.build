# SPDX-License-Identifier: BSD-3-Clause
cmocka = dependency('cmocka')
# Their reports need only line numbers, which compile faster than full debugging information.
sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all', '-g1']
if get_option('fuzz')
	sanitizers += '-fsanitize=fuzzer-no-link'
endif
test_lib = declare_dependency(include_directories: 'lib')

# The driver with its internal symbols in reach: as shipped, and again under the sanitizers.
net_ipoib_parts = declare_dependency(dependencies: net_ipoib_internals,
	link_whole: static_library('ipoib_parts', objects: ipoib_lib.extract_all_objects(recursive: false)))
ipoib_sanitized = static_library('ipoib_sanitized', ipoib_sources, c_args: sanitizers,
	dependencies: net_ipoib_internals, override_options: ['optimization=1'])
net_ipoib_sanitized_parts = declare_dependency(dependencies: net_ipoib_internals,
	link_whole: ipoib_sanitized)

port_test_sources = files('lib/port.c', 'lib/rc_host.c', 'lib/verbs_host.c')
no_fork_init = files('lib/no_fork_init.c')
port_test_deps = [test_lib, cmocka, ibverbs, ibumad, cc.find_library('rte_bus_vdev')]

subdir('unit')
subdir('fuzz')
subdir('fabric/softib')
subdir('fabric/driver')
subdir('fabric/faults')
subdir('fabric/gateway')
subdir('fabric/stock')
subdir('fabric/ports')
subdir('fabric/soak')
subdir('linux')
subdir('bench')
subdir('bench/gateway')
