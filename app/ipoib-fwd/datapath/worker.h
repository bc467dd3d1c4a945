/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_WORKER_H
#define FWD_DATAPATH_WORKER_H

/* One polling lcore: its receive queues, its packets on their way out, and its counters. */

#include <rte_interrupts.h>

#include "counters.h"
#include "datapath/fair_limiter.h"
#include "datapath/host_queues.h"
#include "datapath/reassembly.h"
#include "gateway.h"
#include "tables/route.h"

#define BURST_SIZE 32
/* How many mbufs may wait for a busy port. Later packets are still offered once, and then dropped.
 */
#define TX_BACKLOG 512
#define TX_ROOM (TX_BACKLOG + 4 * BURST_SIZE)
#define RELAY_QUEUE_MBUFS 256
#define SPENT_TARGETS 256
#define RESOLVER_RING_SIZE 1024
#define RESOLVER_WORKER 0
#define NO_LINK UINT32_MAX

/* What one worker has for sending on one port. */
struct worker_port {
	uint16_t count;
	uint16_t offered; /* how many of the backlog the port has refused before */
	uint16_t urgent; /* how many at its front have passed the others */
	uint16_t queue;
	uint16_t spent_count;
	bool keeps_alive; /* this worker offers even an empty backlog */
	struct port *port;
	uint64_t
		deadline; /* when to give up on a backlog that never empties; 0 while it is empty */
	struct rte_mbuf *backlog[TX_ROOM];
	/* Opened for one packet each, and released once the port has accepted it. */
	uint64_t spent_targets[SPENT_TARGETS];
} __rte_cache_aligned;

/* What the fast loop's checks need to know of the interface that received a burst. */
struct examiner {
	struct adjacency *adjacencies;
	struct trie ipv4;
	const struct source_ranges *sources;
	struct hop_values own_hops; /* a source that is routed to one of these is accepted too */
	uint32_t ipv4_limit; /* the table's */
	uint64_t unusual_flags; /* a group's on IPoIB, and a stripped tag's on Ethernet */
	struct rte_ether_addr mac; /* Ethernet */
	bool is_ipoib;
	bool has_ipv6;
	struct trie ipv6;
	const struct route_target *targets;
	const struct neighbor_index *neighbors;
};

/* What a link header needs beside its target, ready to be stored. */
struct link_template {
	uint8_t start[8]; /* IPoIB's header, or what follows the destination on Ethernet */
	uint8_t tag_end[4]; /* the VLAN's ID and the inner type */
	int peer_offset;
};

/* What one worker has for one interface. The copies spare the fast loop a chain of loads. */
struct worker_iface {
	const struct iface *iface;
	struct worker_port *tx; /* NULL while the port is closed */
	uint32_t link; /* the same for IPoIB interfaces with one P_Key, and otherwise unique */
	uint32_t guarded_link; /* its link if packets that stay on that are judged, or else NO_LINK
				*/
	enum framing framing;
	struct link_template templates[2]; /* for IPv4 and for IPv6 */
	struct examiner examiner __rte_cache_aligned;
	struct counters counters;
	struct fair_limiter host_limiters[HOST_CLASSES];
	struct fair_limiter error_limiter;
	struct fair_limiter too_big_limiter; /* so that a scan cannot stop path MTU discovery */
} __rte_cache_aligned;

struct worker_queue {
	uint16_t port_id;
	uint16_t queue;
	struct port *port;
	struct worker_iface *in; /* NULL if the port has VLANs */
	bool is_sampled; /* see resolver_needs_samples() */
	uint64_t sampled_at;
};

struct idle_state {
	int epoll_fd;
	int wake_fd;
	struct rte_epoll_event wake_event;
	bool sleeping;
	unsigned int waits; /* how many have ended */
	unsigned int rounds;
	unsigned int sleep_us;
	uint64_t since;
};

/* Packets between two hosts of a partition, until the SA has said whether those may talk. */
struct relay_queue {
	unsigned int count;
	unsigned int mbufs;
	bool is_releasing;
	uint64_t reviewed; /* when they were last judged */
	struct relay_wait {
		struct rte_mbuf *m;
		uint64_t deadline;
		uint16_t lid; /* its sender's */
	} waiting[RELAY_QUEUE_MBUFS];
};

struct burst;

struct worker {
	struct gateway *gateway;
	struct plan *plan; /* other threads use worker_plan() */
	unsigned int index;
	unsigned int lcore;
	uint64_t now; /* in milliseconds, as of a recent round */
	uint64_t resolver_due; /* when to call the resolver although it has no news */
	bool clamps_mss;
	bool has_submitted; /* something to the resolver, in this round */
	void (*examine_ipv4)(const struct examiner *examiner, struct rte_mbuf **frames,
			     unsigned int count, struct burst *burst);
	struct rte_pmd_ipoib_mbuf_layout ipoib_layout;
	const struct neighbor_index *neighbors;
	struct rte_ring *to_resolver;
	struct relay_queue relay;
	uint16_t next_ip_id;
	struct idle_state idle;
	unsigned int queue_count;
	unsigned int sender_count;
	struct worker_port *senders[CONFIG_MAX_PORTS];
	struct worker_queue queues[CONFIG_MAX_PORTS * CONFIG_MAX_QUEUES];
	struct worker_port ports[CONFIG_MAX_PORTS]; /* by the port's index */
	struct worker_iface ifaces[IFACE_SLOTS]; /* by the interface's index */
	struct host_shares host_shares;
	struct reassembly reassembly;
};

/* Logs the cause if it returns NULL. */
struct worker *worker_create(struct gateway *gateway, unsigned int index, unsigned int lcore);
void worker_free(struct worker *worker);

/* Polls until the gateway is stopped. */
void worker_run(struct worker *worker);

/* Visits each queue once. Returns whether there was any traffic. */
bool worker_round(struct worker *worker);

/* Goes over to the gateway's present plan. */
void worker_adopt(struct worker *worker);

/* The clock of all workers, in milliseconds. For any thread. */
uint64_t worker_clock(void);

/* All lcores' counts for an interface. For any thread. */
struct counters workers_total(const struct gateway *gateway, const struct iface *iface);

static inline const struct plan *
worker_plan(const struct worker *worker)
{
	return __atomic_load_n(&worker->plan, __ATOMIC_ACQUIRE);
}

/* For a packet that came in on IPoIB. */
static inline uint16_t
worker_sender_lid(const struct worker *worker, struct rte_mbuf *m)
{
	return rte_be_to_cpu_16(rte_pmd_ipoib_mbuf_sender(m, &worker->ipoib_layout)->lid);
}

static inline void
worker_count(struct worker_iface *where, enum counter counter)
{
	counter_add(&where->counters.events[counter], 1);
}

/* Takes NULL for a packet that could not even be built. */
static inline void
worker_drop(struct worker_iface *where, struct rte_mbuf *m, enum drop reason)
{
	counter_add(&where->counters.drops[reason], 1);
	rte_pktmbuf_free(m);
}

/* An mbuf to send on an interface. Counts the drop if it gives NULL. */
static inline struct rte_mbuf *
worker_alloc(struct worker_iface *out)
{
	struct rte_mbuf *m = out->tx != NULL ? rte_pktmbuf_alloc(out->tx->port->pool) : NULL;

	if (m == NULL)
		worker_drop(out, NULL, out->tx != NULL ? DROP_NO_MBUF : DROP_LINK_DOWN);
	return m;
}

#endif /* FWD_DATAPATH_WORKER_H */
