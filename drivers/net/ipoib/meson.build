# SPDX-License-Identifier: BSD-3-Clause

if not is_linux
	build = false
	reason = 'only supported on Linux'
	subdir_done()
endif

foreach name : ['libibverbs', 'libibumad', 'libmlx5']
	lib = dependency(name, required: false, method: 'pkg-config')
	if not lib.found()
		build = false
		reason = 'missing dependency, "@0@"'.format(name)
		subdir_done()
	endif
	ext_deps += lib
endforeach

deps += ['hash', 'kvargs', 'pci']
headers = files('rte_pmd_ipoib.h')
sources = files(
	'ipoib_devargs.c',
	'ipoib_ethdev.c',
	'ipoib_name_bus.c',
	'ipoib_port.c',
	'ipoib_port_choice.c',
	'ipoib_stats.c',
	'ipoib_vdev.c',
	'rte_pmd_ipoib.c',
	'control/adapter.c',
	'control/broadcast.c',
	'control/destination.c',
	'control/discovery.c',
	'control/event_loop.c',
	'control/groups.c',
	'control/hold.c',
	'control/ib_port.c',
	'control/link.c',
	'control/link_log.c',
	'control/listeners.c',
	'control/paths.c',
	'control/peers.c',
	'control/relay.c',
	'control/sa_agent.c',
	'control/sa_client.c',
	'control/stations.c',
	'control/timers.c',
	'datapath/datagram.c',
	'datapath/ether_rewrite.c',
	'datapath/ether_rx.c',
	'datapath/ether_tx.c',
	'datapath/mbuf_layout.c',
	'datapath/pool_keys.c',
	'datapath/queue_pair.c',
	'datapath/rx_burst.c',
	'datapath/rx_queue.c',
	'datapath/tx_burst.c',
	'datapath/tx_queue.c',
	'datapath/tx_unusual.c',
	'shared/key_map.c',
	'shared/log.c',
	'shared/memory_keys.c',
	'shared/peer_table.c',
	'shared/tables.c',
	'shared/ud_qp.c',
	'wire/address.c',
	'wire/arp.c',
	'wire/dhcp.c',
	'wire/ip.c',
	'wire/membership.c',
	'wire/nd.c',
	'wire/sa.c',
)
