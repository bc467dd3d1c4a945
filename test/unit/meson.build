# SPDX-License-Identifier: BSD-3-Clause
# Each folder adds {'name', 'sources', 'dependencies'} entries. The sources include the code under
# test, so that the sanitizers instrument it too.
unit_tests = []
subdir('softib')
subdir('driver')
subdir('gateway')

sanitizers = ['-fsanitize=address,undefined', '-fno-sanitize-recover=all']
foreach unit : unit_tests
	unit_deps = [cmocka] + unit['dependencies']
	executable(unit['name'] + '_test', unit['sources'], dependencies: unit_deps)
	executable(unit['name'] + '_sanitized_test', unit['sources'], dependencies: unit_deps,
		c_args: sanitizers, link_args: sanitizers, override_options: ['optimization=1'])
endforeach
