/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/resolver.h"

#include <rte_malloc.h>
#include <rte_ring.h>

#include "datapath/arp.h"
#include "datapath/slow_path.h"
#include "datapath/target.h"

/* More than one, because a switch may drop what is sent just after a link comes up. */
#define ANNOUNCEMENTS 3
#define ANNOUNCE_INTERVAL_MS 1000

enum job_type {
	JOB_ARP,
	JOB_UNRESOLVED,
};

struct job {
	struct rte_mbuf *m;
	enum job_type type;
	struct neighbor_key neighbor; /* for ARP, only the interface */
};

struct link_watch {
	uint32_t version;
	unsigned int announcements_left;
	uint64_t next_announcement;
};

struct resolver {
	struct gateway *gateway;
	struct worker *worker;
	struct link_watch links[CONFIG_MAX_IFACES];
};

struct resolver *
resolver_create(struct gateway *gateway)
{
	struct resolver *resolver = rte_zmalloc("resolver", sizeof(*resolver), 0);

	if (resolver != NULL) {
		resolver->gateway = gateway;
		resolver->worker = gateway->workers[RESOLVER_WORKER];
	}
	return resolver;
}

struct rte_ring *
resolver_ring_create(unsigned int worker_index)
{
	char name[RTE_RING_NAMESIZE];

	snprintf(name, sizeof(name), "to_resolver_%u", worker_index);
	return rte_ring_create_elem(name, sizeof(struct job), RESOLVER_RING_SIZE, SOCKET_ID_ANY,
				    RING_F_SP_ENQ | RING_F_SC_DEQ);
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

static void
submit(struct worker *worker, struct job job)
{
	if (rte_ring_sp_enqueue_elem(worker->to_resolver, &job, sizeof(job)) < 0)
		worker_drop(&worker->ifaces[job.neighbor.iface], job.m, DROP_RESOLVER_BUSY);
}

void
resolver_submit_arp(struct worker *worker, unsigned int iface, struct rte_mbuf *m)
{
	submit(worker, (struct job){m, JOB_ARP, {.iface = iface}});
}

void
resolver_submit_unresolved(struct worker *worker, const struct neighbor_key *neighbor,
			   struct rte_mbuf *m)
{
	submit(worker, (struct job){m, JOB_UNRESOLVED, *neighbor});
}

/* Takes what is in the ring now, and no more, so that a busy worker cannot keep it here. */
static unsigned int
serve_ring(struct worker *worker, struct rte_ring *ring)
{
	unsigned int count = rte_ring_count(ring);
	struct job job;

	for (unsigned int i = 0; i < count && take_job(ring, &job); i++) {
		if (job.type == JOB_ARP)
			arp_receive(worker, &worker->ifaces[job.neighbor.iface], job.m);
		else
			neighbor_send(worker->gateway->neighbors, &job.neighbor, job.m,
				      worker->now);
	}
	return count;
}

static void
watch_link(struct worker *worker, struct worker_iface *port, struct link_watch *watch)
{
	uint32_t version = iface_link_version(port->iface);

	if (version != watch->version) {
		watch->version = version;
		watch->announcements_left = iface_is_up(port->iface) ? ANNOUNCEMENTS : 0;
		watch->next_announcement = worker->now;
		neighbor_table_update_mtus(worker->gateway->neighbors, port->iface->index);
	}
	if (watch->announcements_left > 0 && worker->now >= watch->next_announcement) {
		watch->announcements_left--;
		watch->next_announcement = worker->now + ANNOUNCE_INTERVAL_MS;
		arp_announce(worker, port);
	}
}

unsigned int
resolver_poll(struct resolver *resolver)
{
	struct gateway *gateway = resolver->gateway;
	struct worker *worker = resolver->worker;
	unsigned int work = 0;

	for (unsigned int i = 0; i < gateway->iface_count; i++)
		watch_link(worker, &worker->ifaces[i], &resolver->links[i]);
	for (unsigned int i = 0; i < gateway->worker_count; i++)
		work += serve_ring(worker, gateway->workers[i]->to_resolver);
	return work + neighbor_table_run_timers(gateway->neighbors, worker->now);
}

static struct worker *
worker_of(void *resolver)
{
	return ((struct resolver *)resolver)->worker;
}

static const struct iface *
iface_of(void *resolver, unsigned int index)
{
	return &((struct resolver *)resolver)->gateway->ifaces[index];
}

static int
on_open(void *resolver, unsigned int iface, const union link_addr *link, uint64_t *target)
{
	return target_open(iface_of(resolver, iface), link, target);
}

static void
on_release(void *resolver, unsigned int iface, uint64_t target)
{
	target_release(iface_of(resolver, iface), target);
}

static uint16_t
on_mtu(void *resolver, unsigned int iface, uint64_t target)
{
	return target_mtu(iface_of(resolver, iface), target);
}

static void
on_solicit(void *resolver, const struct neighbor_info *neighbor, bool unicast)
{
	arp_solicit(worker_of(resolver), neighbor, unicast);
}

static void
on_deliver(void *resolver, struct adjacency *adj, struct rte_mbuf *m)
{
	slow_path_deliver(worker_of(resolver), adj, adjacency_mtu(adj), m);
}

static void
on_drop(void *resolver, unsigned int iface, struct rte_mbuf *m, enum drop reason)
{
	struct worker *worker = worker_of(resolver);

	/* The other reasons are congestion, which says nothing about the host. */
	if (reason == DROP_NEIGHBOR_UNREACHABLE)
		slow_path_unreachable(worker, &worker->ifaces[iface], m, reason);
	else
		worker_drop(&worker->ifaces[iface], m, reason);
}

const struct neighbor_ops resolver_neighbor_ops = {
	.open = on_open,
	.release = on_release,
	.mtu = on_mtu,
	.solicit = on_solicit,
	.deliver = on_deliver,
	.drop = on_drop,
};
