/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast loop. It forwards plain IPv4 to resolved neighbours, and passes everything else to the
 * slow path, which works out why. A burst goes through it in stages, so that one packet's cache
 * misses on large tables overlap with the next one's.
 */

#include "datapath/forward.h"

#include <rte_prefetch.h>

#include "datapath/ipv4.h"
#include "datapath/link.h"
#include "datapath/slow_path.h"

struct burst {
	unsigned int count;
	struct rte_mbuf *packets[BURST_SIZE];
	uint32_t destinations[BURST_SIZE]; /* in host byte order */
	struct adjacency *adjacencies[BURST_SIZE];
};

static __rte_always_inline bool
is_plain_ipv4(const struct worker *worker, const struct worker_iface *in, const struct rte_mbuf *m,
	      bool is_ipoib)
{
	const uint16_t offset = link_header_size(is_ipoib);
	const struct rte_ipv4_hdr *ip = rte_pktmbuf_mtod_offset(m, struct rte_ipv4_hdr *, offset);

	return m->nb_segs == 1 && m->data_len >= offset + sizeof(*ip) &&
	       link_ether_type(m, is_ipoib) == RTE_BE16(RTE_ETHER_TYPE_IPV4) &&
	       link_is_for_us(worker, in, m, is_ipoib) && ip->version_ihl == RTE_IPV4_VHL_DEF &&
	       ipv4_check(ip, m->data_len - offset) == DROP_NONE && ip->time_to_live > 1;
}

static __rte_always_inline void
validate(struct worker *worker, struct worker_iface *in, struct rte_mbuf **frames, uint16_t count,
	 struct burst *burst, bool is_ipoib)
{
	unsigned int kept = 0;

	for (unsigned int i = 0; i < count; i++)
		rte_prefetch0(rte_pktmbuf_mtod(frames[i], void *));
	for (unsigned int i = 0; i < count; i++) {
		struct rte_mbuf *m = frames[i];

		if (unlikely(!is_plain_ipv4(worker, in, m, is_ipoib))) {
			slow_path_frame(worker, in, m);
			continue;
		}
		ipv4_unframe(m, link_header_size(is_ipoib));
		burst->destinations[kept] = rte_be_to_cpu_32(ipv4_header(m)->dst_addr);
		burst->packets[kept++] = m;
	}
	burst->count = kept;
}

static inline void
route(const struct route_table *table, struct burst *burst)
{
	uint64_t groups[BURST_SIZE];

	rte_fib_lookup_bulk(table->ipv4, burst->destinations, groups, burst->count);
	for (unsigned int i = 0; i < burst->count; i++) {
		burst->adjacencies[i] =
			route_adjacency(&table->groups[groups[i]], burst->destinations[i]);
		rte_prefetch0(burst->adjacencies[i]);
	}
}

static inline void
encapsulate(struct worker *worker, struct worker_iface *in, const struct burst *burst)
{
	for (unsigned int i = 0; i < burst->count; i++) {
		struct adjacency *adj = burst->adjacencies[i];
		struct rte_mbuf *m = burst->packets[i];

		if (unlikely(m->data_len > adjacency_mtu(adj))) {
			slow_path_route(worker, in, m);
			continue;
		}
		ipv4_decrement_ttl(ipv4_header(m));
		link_send(worker, &worker->ifaces[adj->iface], m, RTE_ETHER_TYPE_IPV4,
			  adjacency_use(adj));
	}
}

void
forward_burst(struct worker *worker, struct worker_iface *in, struct rte_mbuf **frames,
	      uint16_t count)
{
	struct burst burst;

	counter_add(&in->counters.events[COUNT_RX_PACKETS], count);
	/* With a constant, each call compiles to a loop for that link type alone. */
	if (in->is_ipoib)
		validate(worker, in, frames, count, &burst, true);
	else
		validate(worker, in, frames, count, &burst, false);
	route(in->iface->routes, &burst);
	encapsulate(worker, in, &burst);
}
