# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'addresses.c',
	'fence.c',
	'host.c',
	'messages.c',
	'netlink.c',
	'nftables.c',
	'relay.c',
	'twin.c',
	'updates.c',
	'vrrp.c',
	'watch.c',
)
