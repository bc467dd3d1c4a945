# SPDX-License-Identifier: BSD-3-Clause
# The module is built by devtools/guest-image.sh, with the kernel's own makefiles.
executable('guest_bridge',
	files('bridge/channel.c', 'bridge/gsi.c', 'bridge/main.c', 'bridge/mirror.c', 'bridge/port.c',
		'bridge/queue.c', 'bridge/srq.c', 'bridge/work.c'),
	dependencies: [ibverbs, ibumad])

executable('hugepages_primary',
	files('hugepages/memory.c', 'hugepages/primary.c', 'hugepages/processes.c'),
	link_with: fixture, include_directories: '../fabric/driver',
	dependencies: [port_test_deps, net_ipoib])
executable('hugepages_secondary', 'hugepages/secondary.c', link_with: fixture,
	dependencies: [port_test_deps, net_ipoib])
