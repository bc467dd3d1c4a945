# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'host.c',
	'messages.c',
	'netlink.c',
	'relay.c',
	'twin.c',
	'watch.c',
)
