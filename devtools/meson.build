# SPDX-License-Identifier: BSD-3-Clause
demo_dir = get_option('datadir') / 'dpdk-ipoib' / 'devtools'
install_data('common.sh', 'demo.sh', 'guest.sh', 'lab.sh', 'two-gateways.sh', install_dir: demo_dir)
configure_file(input: 'ipoib-demo.sh', output: 'ipoib-demo',
	configuration: {'VERSION': meson.project_version(), 'SCRIPTS': prefix_from_bindir / demo_dir},
	install_dir: get_option('bindir'), install_mode: 'rwxr-xr-x')
