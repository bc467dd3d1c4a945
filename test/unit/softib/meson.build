# SPDX-License-Identifier: BSD-3-Clause
softib_units = {
	'config': ['fabric/config.c'],
	'packet': ['common/lane.c', 'common/packet.c'],
	'sma': ['common/packet.c', 'common/route.c', 'fabric/config.c', 'fabric/pma.c',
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
		'dependencies': [softib_headers, ibmad, inih],
	}
endforeach
