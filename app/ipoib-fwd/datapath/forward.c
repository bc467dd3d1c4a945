/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The fast loop. A burst is first examined as a whole (burst.h), so that one packet's cache misses
 * overlap with the next one's. Then its packets leave in runs, each for one interface. Whatever
 * ends a run and cannot start another goes to the slow path, which works out why.
 */

#include "datapath/forward.h"

#include "datapath/burst.h"
#include "datapath/input.h"
#include "datapath/next_hop.h"
#include "datapath/packet.h"
#include "datapath/relay.h"
#include "datapath/transmit.h"
#include "wire/tcp.h"

/* A burst of one IP version, on its way through. */
struct pass {
	struct worker *worker;
	struct worker_iface *in;
	struct rte_mbuf **frames;
	unsigned int count;
	bool is_ipoib;
	bool is_ipv6;
};

/* Both in one store, since stores bound the loop. It clears `vlan_tci`, which no port reads. */
static inline void
set_lengths(struct rte_mbuf *m, uint32_t size)
{
	const uint64_t both = size * (RTE_BIT64(32) + 1);

	RTE_BUILD_BUG_ON(offsetof(struct rte_mbuf, data_len) !=
			 offsetof(struct rte_mbuf, pkt_len) + 4);
	memcpy(RTE_PTR_ADD(m, offsetof(struct rte_mbuf, pkt_len)), &both, sizeof(both));
}

static __rte_always_inline unsigned int
send_run_as(const struct pass *pass, const struct burst *burst, size_t first, size_t end,
	    struct worker_iface *out, enum framing framing)
{
	const struct link_template template = out->templates[pass->is_ipv6];
	const uint16_t shift = link_received_size(pass->is_ipoib) - link_header_size(framing);
	const size_t hop_word = pass->is_ipv6 ? HOP_WORD_IPV6 : HOP_WORD_IPV4;
	struct rte_mbuf **backlog = transmit_reserve(pass->worker, out->tx) - first;
	const uint32_t key = gate_key(out - pass->worker->ifaces);
	struct rte_mbuf *const *frames = pass->frames;
	size_t i;

	for (i = first; i < end && adjacency_admits(burst->adjacencies[i], key, burst->lengths[i]);
	     i++) {
		const uint32_t size = burst->lengths[i] + link_header_size(framing);
		const uint64_t target = adjacency_target(burst->adjacencies[i]);
		uint8_t *header = burst->headers[i];
		struct rte_mbuf *m = frames[i];

		memcpy(header + hop_word, &burst->hop_words[i], sizeof(burst->hop_words[i]));
		link_write(&template, framing, m, header, target);
		m->data_off += shift;
		set_lengths(m, size);
		backlog[i] = m;
	}
	transmit_commit(out, i - first);
	return i - first;
}

/* Where a run must end that leaves on the link where it came in. */
static __rte_noinline size_t
end_of_relayed_run(const struct pass *pass, const struct burst *burst, size_t first,
		   const struct worker_iface *out)
{
	const uint32_t key = gate_key(out - pass->worker->ifaces);
	size_t i = first;

	while (i < pass->count && adjacency_admits(burst->adjacencies[i], key, burst->lengths[i]) &&
	       relay_is_plain(pass->worker, pass->in, out, burst->adjacencies[i]))
		i++;
	return i;
}

/* Sends packets for as long as they are ready for the first one's interface. Says how many. */
static __rte_noinline unsigned int
send_run(const struct pass *pass, const struct burst *burst, size_t first)
{
	struct worker_iface *out =
		&pass->worker->ifaces[gate_iface(adjacency_gate(burst->adjacencies[first]))];
	size_t end = pass->count;

	if (unlikely(out->tx == NULL))
		return 0;
	if (unlikely(out->link == pass->in->guarded_link))
		end = end_of_relayed_run(pass, burst, first, out);
	/* With a constant, each call compiles to a loop for that framing alone. */
	switch (out->framing) {
	case FRAMING_IPOIB:
		return send_run_as(pass, burst, first, end, out, FRAMING_IPOIB);
	case FRAMING_ETHERNET:
		return send_run_as(pass, burst, first, end, out, FRAMING_ETHERNET);
	default:
		return send_run_as(pass, burst, first, end, out, FRAMING_VLAN);
	}
}

/*
 * Does for the rest of a burst what the tries cannot: chooses among next hops, and finds hosts by
 * hashing.
 */
static __rte_noinline void
complete_routes(const struct pass *pass, struct burst *burst, size_t first)
{
	for (size_t i = first; i < pass->count; i++) {
		struct adjacency *adj = burst->adjacencies[i];

		if (burst->lengths[i] == NOT_PLAIN)
			continue;
		if (adjacency_mtu(adj) == 0)
			adj = next_hop_adjacency(pass->worker, pass->in->iface->routes,
						 burst->headers[i], burst->lengths[i]);
		if (adj != NULL)
			burst->adjacencies[i] = adj;
	}
}

/* Their MSS is clamped on the slow path. */
static __rte_noinline void
single_out_syns(const struct pass *pass, struct burst *burst)
{
	for (size_t i = 0; i < pass->count; i++) {
		struct ip_payload payload;

		if (burst->lengths[i] == NOT_PLAIN)
			continue;
		payload = ip_payload_of(burst->headers[i], burst->lengths[i]);
		if (payload.protocol == IPPROTO_TCP && payload.offset != 0 &&
		    tcp_is_syn(burst->headers[i] + payload.offset,
			       burst->lengths[i] - payload.offset))
			burst->lengths[i] = NOT_PLAIN;
	}
}

/* The slow path counts those that fail. */
static __rte_noinline void
check_sources(const struct pass *pass, struct burst *burst)
{
	for (uint32_t rest = burst->unchecked; rest != 0; rest &= rest - 1) {
		const uint32_t i = rte_bsf32(rest);
		struct ip_addr source;

		if (burst->lengths[i] == NOT_PLAIN)
			continue;
		source = header_source(burst->headers[i]);
		if (source_check(pass->worker->plan, pass->in->iface, &source, true) != DROP_NONE)
			burst->lengths[i] = NOT_PLAIN;
	}
}

static inline void
examine(const struct pass *pass, struct burst *burst)
{
	burst->unchecked = 0;
	if (pass->is_ipv6)
		burst_examine_ipv6(&pass->in->examiner, pass->frames, pass->count, burst);
	else
		pass->worker->examine_ipv4(&pass->in->examiner, pass->frames, pass->count, burst);
	if (unlikely(burst->unchecked != 0))
		check_sources(pass, burst);
	if (unlikely(pass->worker->clamps_mss))
		single_out_syns(pass, burst);
}

static inline bool
is_ipv6(const struct pass *pass, const struct rte_mbuf *m)
{
	return link_ether_type(m, pass->is_ipoib) == RTE_BE16(RTE_ETHER_TYPE_IPV6) &&
	       pass->in->examiner.has_ipv6;
}

/*
 * Leaves some frames for another pass, at the start of the array, and says how many: those of the
 * other IP version, and those that it has taken a priority tag from.
 */
static inline unsigned int
forward_pass(const struct pass *pass)
{
	unsigned int left = 0;
	bool completed = false;
	struct burst burst;

	examine(pass, &burst);
	for (size_t i = 0; i < pass->count;) {
		struct rte_mbuf *m = pass->frames[i];
		unsigned int sent = burst.lengths[i] == NOT_PLAIN ? 0 : send_run(pass, &burst, i);

		if (likely(sent > 0)) {
			i += sent;
		} else if (!completed && burst.lengths[i] != NOT_PLAIN) {
			complete_routes(pass, &burst, i);
			completed = true;
		} else if (is_ipv6(pass, m) != pass->is_ipv6 ||
			   (!pass->is_ipoib && vlan_remove_priority_tag(m))) {
			pass->frames[left++] = m;
			i++;
		} else {
			input_frame(pass->worker, pass->in, m);
			i++;
		}
	}
	return left;
}

void
forward_burst(struct worker *worker, struct worker_iface *in, struct rte_mbuf **frames,
	      unsigned int count)
{
	struct pass pass = {worker, in, frames, count, in->examiner.is_ipoib, false};

	counter_add(&in->counters.events[COUNT_RX_PACKETS], count);
	do {
		pass.is_ipv6 = is_ipv6(&pass, frames[0]);
		pass.count = forward_pass(&pass);
	} while (unlikely(pass.count > 0));
}
