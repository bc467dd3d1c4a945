# SPDX-License-Identifier: BSD-3-Clause
fwd_core_sources += files(
	'commands.c',
	'control.c',
	'listener.c',
	'metrics.c',
	'notify.c',
	'reattach.c',
	'reload.c',
	'report.c',
	'report_host.c',
	'report_links.c',
	'report_routes.c',
	'report_stats.c',
	'request.c',
	'resolve.c',
	'sa_query.c',
	'server.c',
)
