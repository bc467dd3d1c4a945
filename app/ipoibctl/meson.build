# SPDX-License-Identifier: BSD-3-Clause
executable('ipoibctl', files('client.c', 'main.c', 'table.c', 'views.c'), fwd_client_sources,
	dependencies: [fwd_include, jansson], install: true)
