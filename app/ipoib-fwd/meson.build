# SPDX-License-Identifier: BSD-3-Clause
# The lists are separate so that ipoibctl and the unit tests can take the parts that they need.
fwd_include = declare_dependency(include_directories: '.')
fwd_dependencies = [fwd_include, net_ipoib, inih, jansson, threads]

fwd_client_sources = files('control/address.c', 'log.c')
fwd_config_sources = files('config/check.c', 'config/config.c', 'config/keys.c', 'config/syntax.c',
	'ip.c')
fwd_core_sources = fwd_client_sources + fwd_config_sources + files(
	'control/report.c',
	'control/request.c',
	'counters.c',
	'datapath/arp.c',
	'datapath/arp_codec.c',
	'datapath/forward.c',
	'datapath/icmp.c',
	'datapath/resolver.c',
	'datapath/slow_path.c',
	'datapath/target.c',
	'datapath/worker.c',
	'eal.c',
	'gateway.c',
	'tables/neighbor.c',
	'tables/route.c',
)

executable('ipoib-fwd', fwd_core_sources,
	files('control/listener.c', 'control/server.c', 'main.c', 'monitor.c', 'port.c'),
	dependencies: fwd_dependencies,
	install: true, install_rpath: get_option('prefix') / get_option('libdir'))
