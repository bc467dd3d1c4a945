# SPDX-License-Identifier: BSD-3-Clause
executable('ipoibctl', files('capture.c', 'client.c', 'main.c', 'table.c', 'views.c'),
	fwd_client_sources, dependencies: [fwd_include, jansson], install: true)
install_data('completion.sh', rename: 'ipoibctl', install_dir: completions_dir)
