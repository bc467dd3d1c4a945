# SPDX-License-Identifier: BSD-3-Clause
gateway_test_sources = {
	'config': fwd_config_sources,
	'codec': fwd_config_sources + files('../../../app/ipoib-fwd/datapath/arp_codec.c'),
	'neighbor': fwd_config_sources + files('../../../app/ipoib-fwd/tables/neighbor.c'),
	'router': fwd_core_sources + files('rig.c', 'request_cases.c'),
}
foreach name, tested : gateway_test_sources
	unit_tests += {
		'name': 'gateway_' + name,
		'sources': tested + files(name + '_test.c', 'support.c'),
		'dependencies': fwd_dependencies,
	}
endforeach
