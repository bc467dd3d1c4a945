/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/neighbor.h"

#include <sys/queue.h>

#include <rte_hash.h>
#include <rte_malloc.h>
#include <rte_seqcount.h>

/* Bounds the pause in the resolver's own forwarding when many timers fall due together. */
#define TIMERS_PER_RUN 32
/* Entries beyond the limit, to stand in for removed ones that an lcore may still be reading. */
#define SPARE_ENTRIES 256

/* A new target's path, and so its MTU, becomes known only some time after it is opened. */
#define MTU_CHECKS 25
#define MTU_CHECK_INTERVAL_MS 200

struct held_packet {
	STAILQ_ENTRY(held_packet) next;
	struct rte_mbuf *m;
};
STAILQ_HEAD(held_list, held_packet);

struct neighbor {
	struct adjacency own_adjacency; /* used where the subnet has no array */
	struct adjacency *adjacency;
	rte_seqcount_t info_version; /* lets other threads copy info */
	struct neighbor_info info;
	struct timer_queue *timer; /* the queue that it waits in, if any */
	TAILQ_ENTRY(neighbor) next_timer;
	uint64_t deadline;
	STAILQ_ENTRY(neighbor) next_mtu_check;
	uint64_t mtu_check_due;
	uint8_t mtu_checks_left; /* it is in the queue of checks unless this is 0 */
	struct held_list held;
	uint16_t held_count;
	uint8_t probes_sent;
	bool pinned;
};

/* All in one queue wait equally long, so appending keeps it sorted by deadline. */
struct timer_queue {
	TAILQ_HEAD(, neighbor) waiting;
	uint32_t delay;
};

struct subnet {
	LIST_ENTRY(subnet) next;
	unsigned int iface;
	struct ip_prefix prefix;
	struct adjacency adjacencies[];
};

struct neighbor_table {
	struct rte_hash *index; /* a key's position is its place in entries */
	struct config_neighbors config;
	const struct neighbor_ops *ops;
	void *context;
	uint32_t capacity;
	uint32_t count;
	struct timer_queue reachable_timers;
	struct timer_queue probe_timers; /* for every other state */
	STAILQ_HEAD(, neighbor) mtu_checks;
	LIST_HEAD(, subnet) subnets;
	struct held_list unused_held;
	struct held_packet held[CONFIG_MAX_HELD];
	struct neighbor entries[];
};

const char *
neighbor_state_name(enum neighbor_state state)
{
	static const char *const names[] = {
		[NEIGHBOR_NONE] = "none",	    [NEIGHBOR_INCOMPLETE] = "incomplete",
		[NEIGHBOR_REACHABLE] = "reachable", [NEIGHBOR_STALE] = "stale",
		[NEIGHBOR_PROBING] = "probing",	    [NEIGHBOR_FAILED] = "failed",
	};

	return names[state];
}

static void
timer_stop(struct neighbor *n)
{
	if (n->timer != NULL)
		TAILQ_REMOVE(&n->timer->waiting, n, next_timer);
	n->timer = NULL;
}

static void
timer_start(struct timer_queue *queue, struct neighbor *n, uint64_t now)
{
	timer_stop(n);
	n->timer = queue;
	n->deadline = now + queue->delay;
	TAILQ_INSERT_TAIL(&queue->waiting, n, next_timer);
}

static bool
hold(struct neighbor_table *table, struct neighbor *n, struct rte_mbuf *m)
{
	struct held_packet *held = STAILQ_FIRST(&table->unused_held);

	if (held == NULL || n->held_count == table->config.hold_packets)
		return false;
	STAILQ_REMOVE_HEAD(&table->unused_held, next);
	held->m = m;
	STAILQ_INSERT_TAIL(&n->held, held, next);
	n->held_count++;
	return true;
}

/* Gives the oldest held packet, or NULL. */
static struct rte_mbuf *
take_held(struct neighbor_table *table, struct neighbor *n)
{
	struct held_packet *held = STAILQ_FIRST(&n->held);

	if (held == NULL)
		return NULL;
	STAILQ_REMOVE_HEAD(&n->held, next);
	STAILQ_INSERT_HEAD(&table->unused_held, held, next);
	n->held_count--;
	return held->m;
}

/* Every change of a neighbour goes through here, to reach its readers. */
static void
publish(struct neighbor_table *table, struct neighbor *n, struct neighbor_info info)
{
	const struct neighbor_info old = n->info;
	bool resolved = neighbor_is_resolved(info.state);

	if (resolved) {
		info.mtu = table->ops->mtu(table->context, info.key.iface, info.target);
		adjacency_publish(n->adjacency, info.target, info.mtu);
	} else {
		adjacency_withdraw(n->adjacency);
	}
	rte_seqcount_write_begin(&n->info_version);
	n->info = info;
	rte_seqcount_write_end(&n->info_version);
	if (neighbor_is_resolved(old.state) && (!resolved || old.target != info.target))
		table->ops->release(table->context, old.key.iface, old.target);
}

static void
set_state(struct neighbor_table *table, struct neighbor *n, enum neighbor_state state, uint64_t now)
{
	struct neighbor_info info = n->info;

	info.state = state;
	if (!neighbor_is_resolved(state))
		info.since = now;
	n->probes_sent = 0;
	publish(table, n, info);
}

static struct neighbor *
find(struct neighbor_table *table, const struct neighbor_key *key)
{
	int32_t position = rte_hash_lookup(table->index, key);

	return position < 0 ? NULL : &table->entries[position];
}

static struct adjacency *
array_adjacency(const struct neighbor_table *table, const struct neighbor_key *key)
{
	struct subnet *subnet;

	LIST_FOREACH(subnet, &table->subnets, next) {
		if (subnet->iface == key->iface && ip_prefix_contains(&subnet->prefix, &key->addr))
			return &subnet->adjacencies[rte_be_to_cpu_32(key->addr.v4) &
						    ipv4_host_mask(subnet->prefix.length)];
	}
	return NULL;
}

static struct neighbor *
find_or_add(struct neighbor_table *table, const struct neighbor_key *key)
{
	struct neighbor *n = find(table, key);
	int32_t position;

	if (n != NULL || table->count == table->config.limit)
		return n;
	position = rte_hash_add_key(table->index, key);
	if (position < 0)
		return NULL;
	table->count++;
	n = &table->entries[position];
	n->adjacency = array_adjacency(table, key);
	if (n->adjacency == NULL)
		n->adjacency = &n->own_adjacency;
	n->adjacency->iface = key->iface;
	STAILQ_INIT(&n->held);
	publish(table, n, (struct neighbor_info){.key = *key, .state = NEIGHBOR_NONE});
	return n;
}

/* Takes a neighbour that holds no packets out of the table, unless it is pinned. */
static void
forget(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	timer_stop(n);
	set_state(table, n, NEIGHBOR_NONE, now);
	if (n->pinned)
		return;
	rte_hash_del_key(table->index, &n->info.key);
	table->count--;
}

static void
probe(struct neighbor_table *table, struct neighbor *n)
{
	/* Unicast disturbs nobody else, but only a broadcast finds a host that has moved. */
	bool unicast = n->info.state == NEIGHBOR_PROBING && n->probes_sent == 0;

	n->probes_sent++;
	table->ops->solicit(table->context, &n->info, unicast);
}

static void
give_up(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	struct rte_mbuf *m;

	set_state(table, n, NEIGHBOR_FAILED, now);
	while ((m = take_held(table, n)) != NULL)
		table->ops->drop(table->context, n->info.key.iface, m, DROP_NEIGHBOR_UNREACHABLE);
}

static void
on_timer(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	const struct config_neighbors *config = &table->config;
	uint64_t age = now - n->info.since;

	timer_start(&table->probe_timers, n, now);
	switch (n->info.state) {
	case NEIGHBOR_REACHABLE:
		adjacency_take_used(n->adjacency);
		set_state(table, n, NEIGHBOR_STALE, now);
		break;
	case NEIGHBOR_STALE:
		if (adjacency_take_used(n->adjacency)) {
			set_state(table, n, NEIGHBOR_PROBING, now);
			probe(table, n);
		} else if (age >= (uint64_t)config->reachable_ms + config->stale_ms) {
			forget(table, n, now);
		}
		break;
	case NEIGHBOR_INCOMPLETE:
	case NEIGHBOR_PROBING:
		if (n->probes_sent < config->probes)
			probe(table, n);
		else
			give_up(table, n, now);
		break;
	case NEIGHBOR_FAILED:
		/* It lingers only for the operator to see, which is not worth a crowded table. */
		if (age >= config->stale_ms || table->count > config->limit / 2)
			forget(table, n, now);
		break;
	case NEIGHBOR_NONE:
		break;
	}
}

static unsigned int
run_queue(struct neighbor_table *table, struct timer_queue *queue, uint64_t now)
{
	unsigned int count;

	for (count = 0; count < TIMERS_PER_RUN; count++) {
		struct neighbor *n = TAILQ_FIRST(&queue->waiting);

		if (n == NULL || n->deadline > now)
			break;
		on_timer(table, n, now);
	}
	return count;
}

static void
queue_mtu_check(struct neighbor_table *table, struct neighbor *n, uint64_t now)
{
	n->mtu_check_due = now + MTU_CHECK_INTERVAL_MS;
	STAILQ_INSERT_TAIL(&table->mtu_checks, n, next_mtu_check);
}

static void
run_mtu_checks(struct neighbor_table *table, uint64_t now)
{
	for (unsigned int count = 0; count < TIMERS_PER_RUN; count++) {
		struct neighbor *n = STAILQ_FIRST(&table->mtu_checks);

		if (n == NULL || n->mtu_check_due > now)
			break;
		STAILQ_REMOVE_HEAD(&table->mtu_checks, next_mtu_check);
		if (--n->mtu_checks_left > 0)
			queue_mtu_check(table, n, now);
		if (neighbor_is_resolved(n->info.state) &&
		    n->info.mtu !=
			    table->ops->mtu(table->context, n->info.key.iface, n->info.target))
			publish(table, n, n->info);
	}
}

unsigned int
neighbor_table_run_timers(struct neighbor_table *table, uint64_t now)
{
	run_mtu_checks(table, now);
	return run_queue(table, &table->reachable_timers, now) +
	       run_queue(table, &table->probe_timers, now);
}

void
neighbor_send(struct neighbor_table *table, const struct neighbor_key *key, struct rte_mbuf *m,
	      uint64_t now)
{
	struct neighbor *n = find_or_add(table, key);

	if (n == NULL) {
		table->ops->drop(table->context, key->iface, m, DROP_NEIGHBOR_TABLE_FULL);
		return;
	}
	if (neighbor_is_resolved(n->info.state)) {
		table->ops->deliver(table->context, n->adjacency, m);
		return;
	}
	if (n->info.state != NEIGHBOR_INCOMPLETE) {
		set_state(table, n, NEIGHBOR_INCOMPLETE, now);
		timer_start(&table->probe_timers, n, now);
		probe(table, n);
	}
	if (!hold(table, n, m))
		table->ops->drop(table->context, key->iface, m, DROP_HOLD_QUEUE_FULL);
}

enum drop
neighbor_learn(struct neighbor_table *table, const struct neighbor_key *key,
	       const union link_addr *link, uint64_t now)
{
	struct neighbor *n = find_or_add(table, key);
	struct neighbor_info info;
	struct rte_mbuf *m;

	if (n == NULL)
		return DROP_NEIGHBOR_TABLE_FULL;
	info = n->info;
	if ((!neighbor_is_resolved(info.state) || !link_addr_equal(&info.link, link)) &&
	    table->ops->open(table->context, key->iface, link, &info.target) < 0) {
		/* An address that is known to be outdated must not stay in use. */
		if (info.state != NEIGHBOR_INCOMPLETE)
			forget(table, n, now);
		return DROP_NO_PEER_HANDLE;
	}
	if (!neighbor_is_resolved(info.state) || info.target != n->info.target) {
		if (n->mtu_checks_left == 0)
			queue_mtu_check(table, n, now);
		n->mtu_checks_left = MTU_CHECKS;
	}
	info.link = *link;
	info.state = NEIGHBOR_REACHABLE;
	info.since = now;
	publish(table, n, info);
	timer_start(&table->reachable_timers, n, now);
	while ((m = take_held(table, n)) != NULL)
		table->ops->deliver(table->context, n->adjacency, m);
	return DROP_NONE;
}

void
neighbor_table_update_mtus(struct neighbor_table *table, unsigned int iface)
{
	for (struct neighbor *n = table->entries; n < table->entries + table->capacity; n++) {
		if (neighbor_is_resolved(n->info.state) && n->info.key.iface == iface)
			publish(table, n, n->info);
	}
}

struct adjacency *
neighbor_pin(struct neighbor_table *table, const struct neighbor_key *key)
{
	struct neighbor *n = find_or_add(table, key);

	if (n == NULL)
		return NULL;
	n->pinned = true;
	return n->adjacency;
}

struct adjacency *
neighbor_adjacency(struct neighbor_table *table, const struct neighbor_key *key)
{
	struct neighbor *n = find(table, key);

	return n == NULL ? NULL : &n->own_adjacency;
}

const struct neighbor_info *
neighbor_find(struct neighbor_table *table, const struct neighbor_key *key)
{
	struct neighbor *n = find(table, key);

	return n == NULL ? NULL : &n->info;
}

bool
neighbor_table_next(const struct neighbor_table *table, uint32_t *cursor,
		    struct neighbor_info *info)
{
	while (*cursor < table->capacity) {
		const struct neighbor *n = &table->entries[(*cursor)++];
		uint32_t version;

		do {
			version = rte_seqcount_read_begin(&n->info_version);
			*info = n->info;
		} while (rte_seqcount_read_retry(&n->info_version, version));
		if (info->state != NEIGHBOR_NONE)
			return true;
	}
	return false;
}

struct adjacency *
neighbor_table_add_subnet(struct neighbor_table *table, unsigned int iface,
			  const struct ip_prefix *prefix)
{
	size_t hosts = (size_t)ipv4_host_mask(prefix->length) + 1;
	struct subnet *subnet =
		rte_zmalloc("subnet", sizeof(*subnet) + hosts * sizeof(struct adjacency), 0);

	if (subnet == NULL)
		return NULL;
	subnet->iface = iface;
	subnet->prefix = *prefix;
	LIST_INSERT_HEAD(&table->subnets, subnet, next);
	return subnet->adjacencies;
}

static struct rte_hash *
create_index(uint32_t capacity, struct rte_rcu_qsbr *rcu)
{
	const struct rte_hash_parameters parameters = {
		.name = "neighbors",
		.entries = capacity,
		.key_len = sizeof(struct neighbor_key),
		.socket_id = SOCKET_ID_ANY,
		.extra_flag =
			RTE_HASH_EXTRA_FLAGS_RW_CONCURRENCY_LF | RTE_HASH_EXTRA_FLAGS_EXT_TABLE,
	};
	/* A removed key's position is given out again only once every reader has moved on. */
	struct rte_hash_rcu_config reclaim = {.v = rcu, .mode = RTE_HASH_QSBR_MODE_DQ};
	struct rte_hash *index = rte_hash_create(&parameters);

	if (index != NULL && rte_hash_rcu_qsbr_add(index, &reclaim) != 0) {
		rte_hash_free(index);
		return NULL;
	}
	return index;
}

struct neighbor_table *
neighbor_table_create(const struct config_neighbors *config, struct rte_rcu_qsbr *rcu,
		      const struct neighbor_ops *ops, void *context)
{
	uint32_t capacity = config->limit + SPARE_ENTRIES;
	struct neighbor_table *table =
		rte_zmalloc("neighbors", sizeof(*table) + capacity * sizeof(struct neighbor), 0);

	if (table == NULL)
		return NULL;
	table->index = create_index(capacity, rcu);
	if (table->index == NULL) {
		rte_free(table);
		return NULL;
	}
	table->config = *config;
	table->ops = ops;
	table->context = context;
	table->capacity = capacity;
	TAILQ_INIT(&table->reachable_timers.waiting);
	table->reachable_timers.delay = config->reachable_ms;
	TAILQ_INIT(&table->probe_timers.waiting);
	table->probe_timers.delay = config->probe_interval_ms;
	STAILQ_INIT(&table->mtu_checks);
	STAILQ_INIT(&table->unused_held);
	for (unsigned int i = 0; i < RTE_DIM(table->held); i++)
		STAILQ_INSERT_HEAD(&table->unused_held, &table->held[i], next);
	return table;
}

void
neighbor_table_free(struct neighbor_table *table)
{
	struct subnet *subnet;

	if (table == NULL)
		return;
	for (struct neighbor *n = table->entries; n < table->entries + table->capacity; n++) {
		while (n->held_count > 0)
			rte_pktmbuf_free(take_held(table, n));
		if (neighbor_is_resolved(n->info.state))
			table->ops->release(table->context, n->info.key.iface, n->info.target);
	}
	while ((subnet = LIST_FIRST(&table->subnets)) != NULL) {
		LIST_REMOVE(subnet, next);
		rte_free(subnet);
	}
	rte_hash_free(table->index);
	rte_free(table);
}
