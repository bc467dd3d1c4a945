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
libdpdk = dependency('libdpdk', version: '>= 22.11', include_type: 'system')
dpdk = declare_dependency(dependencies: libdpdk, compile_args: '-DALLOW_EXPERIMENTAL_API')

few_intrinsics = '-isystem' + meson.current_source_dir() / 'devtools/intrinsics'
if get_option('tests') and cc.get_id() == 'gcc' and host_machine.cpu_family() == 'x86_64' \
		and cc.check_header('rte_ethdev.h', args: few_intrinsics, dependencies: dpdk)
	add_project_arguments(few_intrinsics, language: 'c')
endif

# Installed programs find their other parts by relative paths, so the whole prefix can be moved.
prefix_from_bindir = '..'
foreach level : range(get_option('bindir').split('/').length() - 1)
	prefix_from_bindir = prefix_from_bindir / '..'
endforeach
completions_dir = get_option('datadir') / 'bash-completion' / 'completions'

subdir('drivers')
subdir('app/softib')
subdir('app/ipoib-fwd')
subdir('app/ipoibctl')
subdir('devtools')

install_man('doc/man/ipoib-demo.1', 'doc/man/softib.1', 'doc/man/net_ipoib.7',
	'doc/man/ipoib-fwd.8', 'doc/man/ipoibctl.8')
install_data('config/ipoib-fwd.service', install_dir: 'lib/systemd/system')
# In the checkout's layout, so that the manual's links hold.
manual_dir = get_option('datadir') / 'doc' / meson.project_name()
install_data('README.md', 'CHANGELOG.md', install_dir: manual_dir)
install_subdir('config', install_dir: manual_dir, exclude_files: 'ipoib-fwd.service')
install_subdir('doc', install_dir: manual_dir, exclude_directories: 'man')
install_subdir('examples', install_dir: manual_dir, exclude_files: 'meson.build')

if get_option('tests')
	subdir('examples')
	subdir('test')
endif
