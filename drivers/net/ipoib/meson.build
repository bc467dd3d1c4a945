# SPDX-License-Identifier: BSD-3-Clause

if not is_linux
	build = false
	reason = 'only supported on Linux'
	subdir_done()
endif

foreach libname : ['libibverbs', 'libibumad', 'libmlx5']
	lib = dependency(libname, required: false, method: 'pkg-config')
	if not lib.found()
		build = false
		reason = 'missing dependency, "@0@"'.format(libname)
		subdir_done()
	endif
	ext_deps += lib
endforeach

# From rdma-core 49 on.
if cc.has_member('struct ibv_port_attr', 'active_speed_ex',
		prefix: '#include <infiniband/verbs.h>', dependencies: ext_deps)
	cflags += '-DIPOIB_HAVE_ACTIVE_SPEED_EX'
endif

deps += ['hash', 'kvargs', 'pci', 'telemetry']
headers = files('rte_pmd_ipoib.h')
sources = files(
	'ipoib_adapter_drops.c',
	'ipoib_devargs.c',
	'ipoib_ethdev.c',
	'ipoib_events.c',
	'ipoib_exports.c',
	'ipoib_hooks.c',
	'ipoib_mtu.c',
	'ipoib_name_bus.c',
	'ipoib_port.c',
	'ipoib_port_choice.c',
	'ipoib_queue_ops.c',
	'ipoib_stats.c',
	'ipoib_telemetry.c',
	'ipoib_vdev.c',
	'rte_pmd_ipoib.c',
	'control/adapter.c',
	'control/address_handles.c',
	'control/broadcast.c',
	'control/cm.c',
	'control/cm_agent.c',
	'control/connections.c',
	'control/destination.c',
	'control/discovery.c',
	'control/event_loop.c',
	'control/groups.c',
	'control/hearing.c',
	'control/hold.c',
	'control/ib_port.c',
	'control/incoming.c',
	'control/joins.c',
	'control/leaves.c',
	'control/link.c',
	'control/link_log.c',
	'control/listeners.c',
	'control/mode.c',
	'control/notices.c',
	'control/partition_members.c',
	'control/paths.c',
	'control/peers.c',
	'control/relay.c',
	'control/remotes.c',
	'control/reporters.c',
	'control/sa_agent.c',
	'control/sa_client.c',
	'control/sa_watch.c',
	'control/silence.c',
	'control/stations.c',
	'control/timers.c',
	'datapath/datagram.c',
	'datapath/device.c',
	'datapath/ether_rewrite.c',
	'datapath/ether_rx.c',
	'datapath/ether_tx.c',
	'datapath/gate.c',
	'datapath/gather.c',
	'datapath/mbuf_layout.c',
	'datapath/pool_keys.c',
	'datapath/portable.c',
	'datapath/queue_pair.c',
	'datapath/queues.c',
	'datapath/rc_ends.c',
	'datapath/rc_receive.c',
	'datapath/rc_receiver.c',
	'datapath/rc_send.c',
	'datapath/rc_sender.c',
	'datapath/rings.c',
	'datapath/rx_interrupt.c',
	'datapath/rx_queue.c',
	'datapath/rx_scalar.c',
	'datapath/rx_sources.c',
	'datapath/rx_unusual.c',
	'datapath/traffic.c',
	'datapath/tx_queue.c',
	'datapath/tx_scalar.c',
	'datapath/tx_unusual.c',
	'shared/key_map.c',
	'shared/log.c',
	'shared/memory_keys.c',
	'shared/own_addresses.c',
	'shared/peer_table.c',
	'shared/qp_states.c',
	'shared/tables.c',
	'wire/address.c',
	'wire/arp.c',
	'wire/cm.c',
	'wire/dhcp.c',
	'wire/ip.c',
	'wire/membership.c',
	'wire/nd.c',
	'wire/notice.c',
	'wire/sa.c',
)
if host_machine.cpu_family() == 'x86_64'
	sources += files('datapath/rc_send_avx2.c', 'datapath/rx_avx2.c', 'datapath/tx_avx2.c')
	# Tuned for the CPUs before AVX2, as DPDK is by default, GCC splits 32-byte moves in two.
	cflags += '-mtune=haswell'
endif
