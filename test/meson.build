# SPDX-License-Identifier: BSD-3-Clause
cmocka = dependency('cmocka')

subdir('unit')
subdir('fabric/softib')
subdir('fabric/driver')
subdir('fabric/gateway')
subdir('bench')
