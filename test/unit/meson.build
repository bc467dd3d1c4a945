# SPDX-License-Identifier: BSD-3-Clause
# Each folder adds {'name', 'sources', 'dependencies'} entries. The sources include the code under
# test, so that the sanitizers instrument it too; or 'plain' and 'sanitized' name libraries of it.
unit_tests = []
subdir('softib')
subdir('driver')
subdir('gateway')

foreach unit : unit_tests
	unit_deps = [cmocka] + unit['dependencies']
	executable(unit['name'] + '_test', unit['sources'],
		dependencies: unit_deps + unit.get('plain', []))
	executable(unit['name'] + '_sanitized_test', unit['sources'],
		dependencies: unit_deps + unit.get('sanitized', []),
		c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])
endforeach
