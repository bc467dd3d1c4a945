/* SPDX-License-Identifier: BSD-3-Clause */

#include <rte_malloc.h>
#include <rte_random.h>
#include <rte_ring.h>

#include "datapath/host_path.h"
#include "datapath/icmp.h"
#include "datapath/idle.h"
#include "datapath/packet.h"
#include "resolver/state.h"

#define REQUEST_RING_SIZE 4096
#define JOBS_PER_RING (4 * BURST_SIZE)
#define HOPS_PER_POLL 32
/* A full table may have refused a next hop, or taken its entry back. */
#define HOPS_INTERVAL_MS 10000
/* Timers that fall due one after another are run together, so that an idle lcore can sleep. */
#define TIMER_SLACK_MS 10

struct job {
	union {
		struct rte_mbuf *m;
		uint64_t peer;
	};
	enum job_type type;
	struct neighbor_key neighbor; /* for a message only the interface; for a peer, its port */
	enum job_class class;
	struct queue_claim claim;
};

/* In mbufs, so that chains cannot empty a pool. */
static const int class_rooms[JOB_CLASSES] = {
	[JOBS_UNRESOLVED] = RESOLVER_RING_SIZE / 2,
	[JOBS_OF_ANYBODY] = RESOLVER_RING_SIZE / 4,
	[JOBS_OF_KNOWN_HOSTS] = RESOLVER_RING_SIZE / 4,
};

static struct rte_ring *
create_ring(const char *name, unsigned int size, unsigned int flags)
{
	return rte_ring_create_elem(name, sizeof(struct job), size, SOCKET_ID_ANY,
				    flags | RING_F_SC_DEQ);
}

struct resolver *
resolver_create(struct gateway *gateway)
{
	struct resolver *resolver = rte_zmalloc(
		"resolver", sizeof(*resolver) + gateway->worker_count * sizeof(*resolver->rings),
		0);
	const uint64_t random = rte_rand();

	if (resolver == NULL)
		return NULL;
	resolver->gateway = gateway;
	resolver->worker = gateway->workers[RESOLVER_WORKER];
	memcpy(resolver->nonce, &random, sizeof(resolver->nonce));
	resolver->requests = create_ring("resolver_requests", REQUEST_RING_SIZE, 0);
	if (resolver->requests != NULL)
		return resolver;
	rte_free(resolver);
	return NULL;
}

void
resolver_free(struct resolver *resolver)
{
	if (resolver != NULL)
		rte_ring_free(resolver->requests);
	rte_free(resolver);
}

struct rte_ring *
resolver_ring_create(unsigned int worker_index)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "to_resolver_%u", worker_index);
	return create_ring(name, RESOLVER_RING_SIZE, RING_F_SP_ENQ);
}

static bool
take_job(struct rte_ring *ring, struct job *job)
{
	return rte_ring_sc_dequeue_elem(ring, job, sizeof(*job)) == 0;
}

void
resolver_ring_free(struct rte_ring *ring)
{
	struct job job;

	while (take_job(ring, &job))
		rte_pktmbuf_free(job.m);
	rte_ring_free(ring);
}

static bool
submit(struct worker *worker, struct job job, enum job_class class)
{
	struct queue_shares *shares = &worker->gateway->resolver->rings[worker->index][class];

	job.class = class;
	if (!queue_shares_take(shares, job.claim, class_rooms[class]))
		return false;
	if (rte_ring_sp_enqueue_elem(worker->to_resolver, &job, sizeof(job)) < 0) {
		queue_shares_give_back(shares, job.claim);
		return false;
	}
	worker->has_submitted = true;
	return true;
}

static bool
is_from_known_host(const struct worker *worker, const struct iface *in, enum job_type type,
		   const struct rte_mbuf *m)
{
	struct neighbor_key key = {.iface = in->index};
	struct neighbor_info host;

	return (type == JOB_ARP ? arp_read_sender(in, m, &key.addr)
				: type == JOB_ND && nd_read_sender(in, m, &key.addr)) &&
	       neighbor_read(worker->gateway->neighbors, &key, &host) && !host.is_stranger;
}

/* The link's header still stands before the message. */
static struct queue_claim
claim_of_message(const struct worker *worker, const struct iface *in, struct rte_mbuf *m)
{
	const struct rte_ether_hdr *ether = rte_pktmbuf_mtod(m, const struct rte_ether_hdr *) - 1;
	const struct rte_pmd_ipoib_sender *sender =
		rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout);
	uint32_t words[2] = {0};

	if (in->framing == FRAMING_IPOIB) {
		words[0] = sender->lid;
		words[1] = rte_pmd_ipoib_qpn(sender->qpn);
	} else {
		memcpy(words, &ether->src_addr, sizeof(ether->src_addr));
	}
	return queue_claim_for(in, words, sizeof(words), m->nb_segs);
}

void
resolver_submit_message(struct worker *worker, struct worker_iface *in, enum job_type type,
			struct rte_mbuf *m)
{
	const struct job job = {.m = m,
				.type = type,
				.neighbor.iface = in->iface->index,
				.claim = claim_of_message(worker, in->iface, m)};

	if (!submit(worker, job, JOBS_OF_ANYBODY) &&
	    !(is_from_known_host(worker, in->iface, type, m) &&
	      submit(worker, job, JOBS_OF_KNOWN_HOSTS)))
		worker_drop(in, m, DROP_RESOLVER_BUSY);
}

void
resolver_submit_unresolved(struct worker *worker, const struct neighbor_key *neighbor,
			   struct rte_mbuf *m)
{
	struct worker_iface *out = &worker->ifaces[neighbor->iface];
	const struct ip_addr source = packet_source(m);
	const struct job job = {
		.m = m,
		.type = JOB_UNRESOLVED,
		.neighbor = *neighbor,
		.claim = queue_claim_for(out->iface, &source, sizeof(source), m->nb_segs),
	};

	m->packet_type = RTE_PTYPE_UNKNOWN;
	if (config_iface_is_arp_source(out->iface->config, &neighbor->addr))
		icmp_reject(worker, out, m, DROP_NEIGHBOR_UNREACHABLE, ERROR_NO_HOST, 0);
	else if (!submit(worker, job, JOBS_UNRESOLVED))
		worker_drop(out, m, DROP_RESOLVER_BUSY);
}

/* If there is no room, a later sample will find the host again. */
void
resolver_submit_stray(struct worker *worker, struct worker_iface *in,
		      const struct neighbor_key *host)
{
	submit(worker,
	       (struct job){.type = JOB_STRAY,
			    .neighbor = *host,
			    .claim = queue_claim_for(in->iface, host, sizeof(*host), 1)},
	       JOBS_OF_ANYBODY);
}

void
resolver_notify(struct gateway *gateway)
{
	/* Orders the caller's stores before the store that sends the resolver to read them. */
	__atomic_store_n(&gateway->resolver_has_news, true, __ATOMIC_RELEASE);
	idle_wake(gateway->workers[RESOLVER_WORKER]);
}

void
resolver_offer_plan(struct resolver *resolver, struct plan *plan)
{
	__atomic_store_n(&resolver->offered, plan, __ATOMIC_RELEASE);
	resolver_notify(resolver->gateway);
}

static bool
request(struct resolver *resolver, struct job job)
{
	return rte_ring_mp_enqueue_elem(resolver->requests, &job, sizeof(job)) == 0;
}

bool
resolver_request_probe(struct resolver *resolver, const struct neighbor_key *neighbor)
{
	bool taken = request(resolver, (struct job){.type = JOB_PROBE, .neighbor = *neighbor});

	resolver_notify(resolver->gateway);
	return taken;
}

void
resolver_peer_changed(struct resolver *resolver, const struct port *port, uint64_t peer)
{
	if (!request(resolver, (struct job){.peer = peer,
					    .type = JOB_PEER_CHANGED,
					    .neighbor.iface = port->index}))
		__atomic_store_n(&resolver->events_lost, true, __ATOMIC_RELAXED);
	resolver_notify(resolver->gateway);
}

static void
answer_mld_query(struct resolver *resolver, struct worker_iface *in, struct rte_mbuf *m)
{
	static const struct pace_limit limit = {.rate = 100, .burst = 100};
	struct pace *reports = &resolver->budgets.ifaces[in->iface->index].group_reports;

	for (unsigned int i = 0; i < in->iface->config->address_count; i++) {
		if (ip_is_v6(iface_address(in->iface, i)) &&
		    pace_take(reports, limit, 1, resolver->worker->now))
			nd_report_group(resolver, in, iface_address(in->iface, i));
	}
	rte_pktmbuf_free(m);
}

static void
send_unresolved(struct resolver *resolver, const struct neighbor_key *neighbor, struct rte_mbuf *m)
{
	const struct ip_addr source = packet_source(m);

	neighbor_send(resolver->gateway->neighbors, neighbor, m,
		      budget_rank_sender(resolver, neighbor->iface, m, &source),
		      resolver->worker->now);
}

static void
serve_packet(struct resolver *resolver, const struct job *job)
{
	struct worker_iface *where = &resolver->worker->ifaces[job->neighbor.iface];

	/* The job may be older than the plan. */
	if (where->tx == NULL && job->m == NULL)
		return;
	if (where->tx == NULL)
		worker_drop(where, job->m, DROP_LINK_DOWN);
	else if (job->type == JOB_ARP)
		arp_receive(resolver, where, job->m);
	else if (job->type == JOB_ND)
		nd_receive(resolver, where, job->m);
	else if (job->type == JOB_MLD_QUERY)
		answer_mld_query(resolver, where, job->m);
	else if (job->type == JOB_STRAY)
		steering_correct(resolver, where, &job->neighbor);
	else
		send_unresolved(resolver, &job->neighbor, job->m);
}

static unsigned int
serve_worker(struct resolver *resolver, const struct worker *from)
{
	unsigned int count;
	struct job job;

	for (count = 0; count < JOBS_PER_RING && take_job(from->to_resolver, &job); count++) {
		queue_shares_give_back(&resolver->rings[from->index][job.class], job.claim);
		serve_packet(resolver, &job);
	}
	return count;
}

static unsigned int
serve_requests(struct resolver *resolver)
{
	const struct worker *worker = resolver->worker;
	struct neighbor_table *neighbors = resolver->gateway->neighbors;
	unsigned int count;
	struct job job;

	for (count = 0; count < JOBS_PER_RING && take_job(resolver->requests, &job); count++) {
		if (job.type == JOB_PROBE)
			neighbor_probe(neighbors, &job.neighbor, worker->now);
		else if (worker->plan->ports[job.neighbor.iface].port != NULL)
			neighbor_target_changed(
				neighbors, worker->plan->ports[job.neighbor.iface].first->index,
				job.peer, worker->now);
	}
	return count;
}

static void
start_sweep(struct resolver *resolver)
{
	resolver->sweeping = true;
	resolver->sweep_cursor = 0;
}

static void
switch_plan(struct resolver *resolver)
{
	struct gateway *gateway = resolver->gateway;
	struct plan *plan = resolver->placing;
	const struct config_neighbors *config = &plan->config->neighbors;

	addresses_hand_over(resolver, resolver->worker->plan, plan);
	releases_hand_over(resolver, plan);
	neighbor_table_configure(gateway->neighbors, config, resolver->worker->now);
	resolver->hop_cursor = 0;
	__atomic_store_n(&gateway->plan, plan, __ATOMIC_RELEASE);
	worker_adopt(resolver->worker);
}

/* A new plan is taken into use only when all neighbours are in it, so that no packet waits. */
static void
sweep(struct resolver *resolver)
{
	struct plan *offered = __atomic_load_n(&resolver->offered, __ATOMIC_ACQUIRE);

	if (offered != resolver->placing) {
		resolver->placing = offered;
		start_sweep(resolver);
	}
	if (!resolver->sweeping)
		return;
	resolver->sweeping = neighbor_table_sweep(resolver->gateway->neighbors,
						  &resolver->sweep_cursor, resolver->worker->now);
	if (!resolver->sweeping && resolver->placing != resolver->worker->plan)
		switch_plan(resolver);
}

static void
start_watching_hops(struct resolver *resolver)
{
	const struct worker *worker = resolver->worker;

	if (worker->now >= resolver->hops_due && resolver->hop_cursor == worker->plan->hop_count) {
		resolver->hop_cursor = 0;
		resolver->hops_due = worker->now + HOPS_INTERVAL_MS;
	}
	for (int i = 0; i < HOPS_PER_POLL && resolver->hop_cursor < worker->plan->hop_count; i++) {
		const struct route_target *hop =
			&worker->plan->targets[FIRST_HOP_TARGET + resolver->hop_cursor++];

		neighbor_watch(resolver->gateway->neighbors, &hop->key, hop->watched, worker->now);
	}
}

unsigned int
resolver_poll(struct resolver *resolver)
{
	struct gateway *gateway = resolver->gateway;
	struct worker *worker = resolver->worker;
	unsigned int work = 0, requests;
	uint64_t due;

	/* Orders the clearing before the loads below, so that later news sets it again. */
	(void)__atomic_exchange_n(&gateway->resolver_has_news, false, __ATOMIC_SEQ_CST);
	worker->resolver_due = 0;
	releases_run(resolver);
	sweep(resolver);
	if (worker->plan == NULL)
		return 0;
	if (addresses_watch_links(resolver) ||
	    __atomic_exchange_n(&resolver->events_lost, false, __ATOMIC_RELAXED))
		start_sweep(resolver);
	if (worker->now >= resolver->addresses_due)
		addresses_run(resolver);
	if (worker->now >= resolver->link_tests_due)
		proxy_test_links(resolver);
	start_watching_hops(resolver);
	for (unsigned int i = 0; i < gateway->worker_count; i++)
		work += serve_worker(resolver, gateway->workers[i]);
	work += host_path_send(worker);
	requests = serve_requests(resolver);
	due = neighbor_table_run_timers(gateway->neighbors, worker->now);
	due = RTE_MIN(due, resolver->link_tests_due);
	due = RTE_MIN(due, resolver->hops_due);
	if (resolver->releases.count > 0)
		due = RTE_MIN(due, worker->now + 1);
	if (work == 0 && requests == 0 && due > worker->now && !resolver->sweeping &&
	    !worker->has_submitted && resolver->hop_cursor == worker->plan->hop_count) {
		due = RTE_MAX(due, worker->now + TIMER_SLACK_MS);
		worker->resolver_due = RTE_MIN(due, resolver->addresses_due);
	}
	return work;
}
