/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/relay.h"

#include "datapath/icmp.h"
#include "datapath/next_hop.h"
#include "datapath/output.h"
#include "datapath/packet.h"
#include "resolver/resolver.h"
#include "tables/target.h"

#define PKEY_FULL_MEMBER 0x8000
/* As long as the driver holds a packet for its path. */
#define RELAY_PATIENCE_MS 5000
#define MBUFS_FOR_ONE_SENDER (RELAY_QUEUE_MBUFS / 2)

enum verdict {
	VERDICT_SEND,
	VERDICT_REFUSE,
	VERDICT_WAIT,
};

void
relay_adopt(struct worker_iface *own)
{
	const enum config_relay relay = own->iface->config->relay;
	struct rte_pmd_ipoib_info info;
	const bool is_ipoib = port_ipoib_info(own->iface->port, &info) != NULL;

	/* With that bit set, a P_Key is above any interface's index. */
	own->link = is_ipoib ? (uint32_t)(info.pkey | PKEY_FULL_MEMBER) : own->iface->index;
	own->guarded_link =
		relay == RELAY_NO || (relay == RELAY_AUTO && is_ipoib) ? own->link : NO_LINK;
}

static int
membership(const struct iface *iface, uint64_t target)
{
	const int found = rte_pmd_ipoib_peer_membership(iface->port->id, target);

	/* The handle has just been replaced. */
	return found < 0 ? RTE_PMD_IPOIB_MEMBER_UNKNOWN : found;
}

bool
relay_is_plain(const struct worker *worker, const struct worker_iface *in,
	       const struct worker_iface *out, const struct adjacency *adj)
{
	return (out != in || in->iface->config->relay != RELAY_NO) && worker->relay.count == 0 &&
	       membership(out->iface, adjacency_target(adj)) == RTE_PMD_IPOIB_MEMBER_FULL;
}

struct sender {
	bool is_found;
	uint64_t target; /* if it is found */
	struct neighbor_key unresolved; /* one that has no path yet; otherwise its family is 0 */
};

/*
 * Looks among the neighbours that lead to a host. Anybody can use its address, but not its LID.
 * Adjacencies will not do, since that of a host in connected mode is closed until it is sent to.
 */
static struct sender
find_sender(const struct worker *worker, const struct iface *in, struct rte_mbuf *m,
	    const struct ip_addr *host)
{
	struct neighbor_key keys[CONFIG_MAX_ROUTE_HOPS];
	const unsigned int count = route_neighbors(
		worker->plan, route_lookup(worker->plan, in->routes, host), host, keys);
	struct sender sender = {0};

	for (const struct neighbor_key *key = keys; key < keys + count; key++) {
		struct rte_pmd_ipoib_peer_info peer;
		struct neighbor_info info;

		if (key->iface != in->index)
			continue;
		if (!neighbor_read(worker->gateway->neighbors, key, &info) ||
		    !neighbor_is_resolved(info.state) || !target_path(in->port, info.target, &peer))
			sender.unresolved = *key;
		else if (peer.lid == worker_sender_lid(worker, m))
			return (struct sender){.is_found = true, .target = info.target};
	}
	return sender;
}

bool
relay_came_from(const struct worker *worker, const struct iface *in, struct rte_mbuf *m,
		const struct ip_addr *host)
{
	return find_sender(worker, in, m, host).is_found;
}

/* A sender that cannot be told counts as a limited member. */
static enum verdict
judge(const struct worker *worker, const struct iface *out, const struct adjacency *adj,
      struct rte_mbuf *m, struct sender *sender)
{
	const struct iface *in = worker->ifaces[packet_iface(m)].iface;
	const struct ip_addr source = packet_source(m);
	const int to = membership(out, adjacency_target(adj));
	int from = RTE_PMD_IPOIB_MEMBER_LIMITED;

	if (to == RTE_PMD_IPOIB_MEMBER_FULL)
		return VERDICT_SEND;
	*sender = find_sender(worker, in, m, &source);
	if (sender->is_found)
		from = membership(in, sender->target);
	else if (sender->unresolved.addr.family != 0)
		from = RTE_PMD_IPOIB_MEMBER_UNKNOWN;
	if (from == RTE_PMD_IPOIB_MEMBER_FULL)
		return VERDICT_SEND;
	return from == RTE_PMD_IPOIB_MEMBER_LIMITED && to == from ? VERDICT_REFUSE : VERDICT_WAIT;
}

static void
hold(struct worker *worker, struct rte_mbuf *m, const struct sender *sender)
{
	struct worker_iface *in = &worker->ifaces[packet_iface(m)];
	struct relay_queue *queue = &worker->relay;
	const uint16_t lid = worker_sender_lid(worker, m);
	unsigned int senders_mbufs = 0;

	for (unsigned int i = 0; i < queue->count; i++) {
		if (queue->waiting[i].lid == lid)
			senders_mbufs += queue->waiting[i].m->nb_segs;
	}
	if (senders_mbufs + m->nb_segs > MBUFS_FOR_ONE_SENDER ||
	    queue->mbufs + m->nb_segs > RELAY_QUEUE_MBUFS) {
		worker_drop(in, m, DROP_MEMBERSHIP_UNKNOWN);
		return;
	}
	if (senders_mbufs == 0 && sender->unresolved.addr.family != 0)
		resolver_request_probe(worker->gateway->resolver, &sender->unresolved);
	queue->waiting[queue->count++] =
		(struct relay_wait){m, worker->now + RELAY_PATIENCE_MS, lid};
	queue->mbufs += m->nb_segs;
}

/* A review judges every waiting packet, which is too much to do for each one that passes them. */
static bool
would_overtake(const struct worker *worker, struct rte_mbuf *m)
{
	const struct relay_queue *queue = &worker->relay;
	const struct ip_addr destination = packet_destination(m);
	const uint16_t lid = worker_sender_lid(worker, m);

	for (unsigned int i = 0; i < queue->count; i++) {
		struct ip_addr other;

		if (queue->waiting[i].lid != lid)
			continue;
		other = packet_destination(queue->waiting[i].m);
		if (ip_addr_equal(&other, &destination))
			return true;
	}
	return false;
}

bool
relay_admit(struct worker *worker, struct worker_iface *out, const struct adjacency *adj,
	    struct rte_mbuf *m)
{
	struct worker_iface *in = &worker->ifaces[packet_iface(m)];
	struct sender sender = {0};
	enum verdict verdict;

	if (packet_origin(m) != ORIGIN_PORT || in->guarded_link != out->link ||
	    out->framing != FRAMING_IPOIB)
		return true;
	if (in->tx == NULL) {
		worker_drop(out, m, DROP_LINK_DOWN);
		return false;
	}
	verdict = judge(worker, out->iface, adj, m, &sender);
	if (verdict == VERDICT_WAIT)
		hold(worker, m, &sender);
	else if (verdict == VERDICT_REFUSE)
		icmp_reject(worker, in, m, DROP_RELAY_REFUSED, ERROR_PROHIBITED, 0);
	else if (would_overtake(worker, m))
		relay_review(worker); /* earlier packets of its flow leave first */
	return verdict == VERDICT_SEND;
}

/* The plan or the neighbours may have changed since it came, so it is routed afresh. */
static bool
must_wait(const struct worker *worker, struct rte_mbuf *m)
{
	const struct worker_iface *in = &worker->ifaces[packet_iface(m)];
	const struct adjacency *adj =
		in->tx != NULL
			? next_hop_adjacency(worker, in->iface->routes, ipv4_header(m), m->data_len)
			: NULL;
	const struct worker_iface *out;
	struct sender sender;

	if (adj == NULL)
		return false;
	out = &worker->ifaces[gate_iface(adjacency_gate(adj))];
	return out->tx != NULL && out->link == in->guarded_link && out->framing == FRAMING_IPOIB &&
	       judge(worker, out->iface, adj, m, &sender) == VERDICT_WAIT;
}

static void
release(struct worker *worker, struct rte_mbuf *m)
{
	struct worker_iface *in = &worker->ifaces[packet_iface(m)];
	const struct ip_addr destination = packet_destination(m);

	if (in->tx == NULL)
		worker_drop(in, m, DROP_LINK_DOWN);
	else
		output_route(worker, route_lookup(worker->plan, in->iface->routes, &destination),
			     m);
}

void
relay_review(struct worker *worker)
{
	struct relay_queue *queue = &worker->relay;
	struct rte_mbuf *judged[RELAY_QUEUE_MBUFS];
	unsigned int kept = 0, count = 0;

	if (queue->is_releasing)
		return;
	queue->reviewed = worker->now;
	for (const struct relay_wait *wait = queue->waiting; wait < queue->waiting + queue->count;
	     wait++) {
		const bool is_undecided = must_wait(worker, wait->m);

		if (is_undecided && worker->now < wait->deadline) {
			queue->waiting[kept++] = *wait;
			continue;
		}
		queue->mbufs -= wait->m->nb_segs;
		if (is_undecided)
			worker_drop(&worker->ifaces[packet_iface(wait->m)], wait->m,
				    DROP_MEMBERSHIP_UNKNOWN);
		else
			judged[count++] = wait->m;
	}
	queue->count = kept;
	queue->is_releasing = true;
	for (unsigned int i = 0; i < count; i++)
		release(worker, judged[i]);
	queue->is_releasing = false;
}

void
relay_queue_free(struct relay_queue *queue)
{
	while (queue->count > 0)
		rte_pktmbuf_free(queue->waiting[--queue->count].m);
}
