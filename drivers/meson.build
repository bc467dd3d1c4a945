# SPDX-License-Identifier: BSD-3-Clause
# Does out of tree what DPDK's own drivers/meson.build does, so that net/ipoib stays declarative
# and drops into a DPDK tree unchanged.

sdk_args = ['-DALLOW_INTERNAL_API']
if not cc.has_header('ethdev_driver.h', dependencies: dpdk, args: sdk_args)
	sdk_dir = meson.current_build_dir() / 'dpdk-sdk'
	fetched = run_command(files('../devtools/dpdk-headers.sh'), sdk_dir,
		get_option('dpdk_source'), check: false)
	if fetched.returncode() != 0
		error(fetched.stderr())
	endif
	sdk_args += ['-isystem', sdk_dir]
endif
dpdk_sdk = declare_dependency(compile_args: sdk_args,
	dependencies: [dpdk, cc.find_library('rte_bus_vdev')])

is_linux = host_machine.system() == 'linux'
build = true
reason = ''
sources = []
headers = []
deps = []
ext_deps = []
cflags = ['-DRTE_LOG_DEFAULT_LOGTYPE=pmd.net.ipoib', '-DIPOIB_OUT_OF_TREE']
subdir('net/ipoib')
if not build
	error('net_ipoib cannot be built: ' + reason)
endif

ipoib_sources = sources
ipoib_include = include_directories('net/ipoib')
ipoib_map = meson.current_source_dir() / 'net/ipoib/version.map'
ipoib_lib = shared_library('rte_net_ipoib', ipoib_sources,
	c_args: cflags,
	include_directories: ipoib_include,
	dependencies: [dpdk_sdk, threads] + ext_deps,
	link_args: '-Wl,--version-script=' + ipoib_map,
	link_depends: ipoib_map,
	install: true)
install_headers(headers)
import('pkgconfig').generate(name: 'libdpdk-ipoib',
	description: 'The API of the DPDK driver for IP over InfiniBand',
	libraries: ['-L${libdir}', '-lrte_net_ipoib'], requires: 'libdpdk')

# EAL loads every driver that it finds in this folder.
if get_option('autoload')
	install_symlink('librte_net_ipoib.so',
		install_dir: cc.get_define('RTE_EAL_PMD_PATH', dependencies: dpdk).strip('"'),
		pointing_to: get_option('prefix') / get_option('libdir') / 'librte_net_ipoib.so')
endif

# For applications: the public header and the library.
net_ipoib = declare_dependency(link_with: ipoib_lib, include_directories: ipoib_include,
	dependencies: dpdk)
# For tests, which reach into the driver.
net_ipoib_internals = declare_dependency(compile_args: cflags,
	include_directories: ipoib_include, dependencies: [dpdk_sdk, threads] + ext_deps)
