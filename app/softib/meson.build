# SPDX-License-Identifier: BSD-3-Clause
ibmad = dependency('libibmad')
softib_includes = include_directories('.')
# softib stands in for the kernel below rdma-core: it uses those headers, but not the libraries.
softib_headers = declare_dependency(
	include_directories: softib_includes,
	dependencies: [
		ibverbs.partial_dependency(compile_args: true, includes: true),
		ibumad.partial_dependency(compile_args: true, includes: true),
	])
# For programs that include softib_step.h.
softib_step = declare_dependency(
	include_directories: softib_includes,
	dependencies: cc.find_library('dl', required: false))

softib_library_dir = get_option('libdir') / 'softib'

softib_common_sources = files(
	'common/capture.c',
	'common/channel.c',
	'common/lane.c',
	'common/packet.c',
	'common/route.c',
)

# A packet passes through many small files, and the calls between them are much of its cost.
softib_lto = cc.get_id() == 'gcc' ? cc.get_supported_link_arguments('-flto=auto') : []

# It is preloaded into programs of any kind, so it must not need a sanitizer's runtime.
shared_module('softib', softib_common_sources, files(
		'adapter/buffers.c',
		'adapter/command.c',
		'adapter/context.c',
		'adapter/cq.c',
		'adapter/device.c',
		'adapter/engine.c',
		'adapter/events.c',
		'adapter/files.c',
		'adapter/hfi1/cq.c',
		'adapter/hfi1/device.c',
		'adapter/hfi1/receive.c',
		'adapter/hfi1/rings.c',
		'adapter/hfi1/send.c',
		'adapter/hooks.c',
		'adapter/host.c',
		'adapter/mapping.c',
		'adapter/memory.c',
		'adapter/mlx5/cq.c',
		'adapter/mlx5/device.c',
		'adapter/mlx5/doorbell.c',
		'adapter/mlx5/qp.c',
		'adapter/mlx5/receive.c',
		'adapter/mlx5/srq.c',
		'adapter/mlx5/wqe.c',
		'adapter/multicast.c',
		'adapter/qp.c',
		'adapter/qp_state.c',
		'adapter/receive.c',
		'adapter/requester.c',
		'adapter/responder.c',
		'adapter/send.c',
		'adapter/srq.c',
		'adapter/strict.c',
		'adapter/transmit.c',
		'adapter/umad.c',
	),
	c_args: softib_lto,
	link_args: softib_lto,
	dependencies: [softib_headers, softib_step, threads],
	gnu_symbol_visibility: 'hidden',
	override_options: ['b_sanitize=none'],
	install: true,
	install_dir: softib_library_dir)

executable('softib', softib_common_sources, files(
		'command/lifecycle.c',
		'command/main.c',
		'command/partitions.c',
		'command/session.c',
		'command/status.c',
		'fabric/agents.c',
		'fabric/config.c',
		'fabric/config_checks.c',
		'fabric/config_file.c',
		'fabric/control.c',
		'fabric/fabric.c',
		'fabric/faults.c',
		'fabric/hosts.c',
		'fabric/instance.c',
		'fabric/kernel_cm.c',
		'fabric/mad.c',
		'fabric/mad_faults.c',
		'fabric/manager.c',
		'fabric/opensm.c',
		'fabric/plugs.c',
		'fabric/pma.c',
		'fabric/port_info.c',
		'fabric/preload.c',
		'fabric/sa.c',
		'fabric/sma.c',
		'fabric/status.c',
		'fabric/sysfs.c',
		'fabric/topology.c',
	),
	c_args: '-DLIBRARY_FOLDER="@0@"'.format(prefix_from_bindir / softib_library_dir),
	dependencies: [softib_headers, ibmad, inih, jansson],
	install: true)
install_data('completion.sh', rename: 'softib', install_dir: completions_dir)
