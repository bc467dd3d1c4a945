# SPDX-License-Identifier: BSD-3-Clause
project('dpdk-ipoib', 'c',
	version: '0.1.0',
	license: 'BSD-3-Clause',
	meson_version: '>= 0.61',
	default_options: ['c_std=gnu11', 'warning_level=2', 'optimization=3', 'debug=true'])

cc = meson.get_compiler('c')
add_project_arguments('-D_GNU_SOURCE', '-DPROJECT_VERSION="@0@"'.format(meson.project_version()),
	'-Wformat=2', '-Wmissing-prototypes', '-Wshadow', '-Wstrict-prototypes', '-Wundef',
	'-Wwrite-strings',
	language: 'c')

threads = dependency('threads')
ibverbs = dependency('libibverbs')
ibumad = dependency('libibumad')
mlx5 = dependency('libmlx5')
inih = dependency('inih')
jansson = dependency('jansson')
mnl = dependency('libmnl')
dpdk = declare_dependency(
	dependencies: dependency('libdpdk', version: '>= 22.11', include_type: 'system'),
	compile_args: '-DALLOW_EXPERIMENTAL_API')

subdir('drivers')
subdir('app/softib')
subdir('app/ipoib-fwd')
subdir('app/ipoibctl')
if get_option('tests')
	subdir('test')
endif
