# SPDX-License-Identifier: BSD-3-Clause
foreach name : ['wire', 'ip', 'devargs', 'sa_client', 'tables', 'ether', 'cm', 'notice', 'bursts',
		'silence', 'adapters']
	unit_tests += {
		'name': 'driver_' + name,
		'sources': files(name + '.c'),
		'dependencies': [test_lib],
		'plain': [net_ipoib_parts],
		'sanitized': [net_ipoib_sanitized_parts],
	}
endforeach
