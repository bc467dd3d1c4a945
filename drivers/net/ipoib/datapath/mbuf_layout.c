/* SPDX-License-Identifier: BSD-3-Clause */

/* The dynamic mbuf fields and flags of native framing. */

#include <errno.h>
#include <stdalign.h>

#include "rte_pmd_ipoib.h"

int
rte_pmd_ipoib_mbuf_layout_get(struct rte_pmd_ipoib_mbuf_layout *layout)
{
	const int peer = rte_mbuf_dynfield_register(&(const struct rte_mbuf_dynfield){
		.name = "rte_net_ipoib_dynfield_peer",
		.size = sizeof(rte_pmd_ipoib_peer_t),
		.align = alignof(rte_pmd_ipoib_peer_t),
	});
	const int sender = rte_mbuf_dynfield_register(&(const struct rte_mbuf_dynfield){
		.name = "rte_net_ipoib_dynfield_sender",
		.size = sizeof(struct rte_pmd_ipoib_sender),
		.align = alignof(uint64_t),
	});
	const int multicast = rte_mbuf_dynflag_register(
		&(const struct rte_mbuf_dynflag){.name = "rte_net_ipoib_dynflag_rx_multicast"});
	const int broadcast = rte_mbuf_dynflag_register(
		&(const struct rte_mbuf_dynflag){.name = "rte_net_ipoib_dynflag_rx_broadcast"});

	if (peer < 0 || sender < 0 || multicast < 0 || broadcast < 0)
		return -ENOENT;
	*layout = (struct rte_pmd_ipoib_mbuf_layout){
		.peer_offset = peer,
		.sender_offset = sender,
		.rx_multicast = RTE_BIT64(multicast),
		.rx_broadcast = RTE_BIT64(broadcast),
	};
	return 0;
}
