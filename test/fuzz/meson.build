# SPDX-License-Identifier: BSD-3-Clause
# Without the sanitizers: coverage of this code would only lead libFuzzer astray.
fuzz_mains = {}
foreach main : ['libfuzzer', 'seeded']
	fuzz_mains += {main: static_library('fuzz_' + main, main + '.c', 'packet.c', 'target.c',
		c_args: '-DEXAMPLES_FOLDER="@0@"'.format(meson.project_source_root() / 'config'),
		dependencies: test_lib)}
endforeach

fuzz_programs = {
	'driver': {
		'sources': files('driver.c', 'driver_cm.c', 'driver_devargs.c', 'driver_ether.c',
			'driver_sa.c'),
		'dependencies': [net_ipoib_sanitized_parts],
	},
	'gateway': {
		'sources': files('gateway.c', 'gateway_config.c', 'gateway_control.c',
			'gateway_ipoib.c', 'gateway_netlink.c', 'gateway_packets.c', 'gateway_rig.c',
			'gateway_tables.c'),
		'dependencies': fwd_dependencies + [net_ipoib_internals, cc.find_library('rte_net_ring'),
			declare_dependency(link_with: fwd_sanitized, link_args: '-Wl,--wrap=device_open')],
	},
	'softib': {
		'sources': files('softib.c', '../../app/softib/common/packet.c',
			'../../app/softib/fabric/config.c', '../../app/softib/fabric/config_checks.c',
			'../../app/softib/fabric/config_file.c'),
		'dependencies': [softib_headers, ibmad, inih],
	},
}
foreach name, program : fuzz_programs
	executable('fuzz_' + name, program['sources'],
		dependencies: program['dependencies'] + [test_lib],
		link_whole: fuzz_mains[get_option('fuzz') ? 'libfuzzer' : 'seeded'],
		c_args: sanitizers,
		link_args: sanitizers + (get_option('fuzz') ? ['-fsanitize=fuzzer'] : []),
		override_options: ['optimization=1'])
endforeach
