# SPDX-License-Identifier: BSD-3-Clause
softib_config = ['fabric/config.c', 'fabric/config_checks.c', 'fabric/config_file.c']
softib_units = {
	'config': softib_config,
	'packet': ['common/lane.c', 'common/packet.c'],
	'sma': softib_config + ['common/packet.c', 'common/route.c', 'fabric/pma.c',
		'fabric/port_info.c', 'fabric/sma.c', 'fabric/topology.c'],
}
foreach name, tested : softib_units
	sources = files(name + '_test.c')
	foreach source : tested
		sources += files('../../../app/softib' / source)
	endforeach
	unit_tests += {
		'name': 'softib_' + name,
		'sources': sources,
		'dependencies': [softib_headers, ibmad, inih, test_lib],
	}
endforeach
