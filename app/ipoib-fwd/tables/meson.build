# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'merge.c',
	'mirror.c',
	'neighbor.c',
	'neighbor_hold.c',
	'neighbor_index.c',
	'neighbor_shares.c',
	'neighbor_table.c',
	'plan.c',
	'readdress.c',
	'route.c',
	'route_build.c',
	'source_check.c',
	'target.c',
	'trie.c',
)
