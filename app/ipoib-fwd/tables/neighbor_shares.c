/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Who yields when the table is full. Anybody may use room that is free, but has to give it back:
 * the largest tenant first, in that the largest interface, and in that the host with most
 * addresses.
 */

#include <rte_hash_crc.h>
#include <rte_malloc.h>

#include "tables/neighbor_table.h"

/* An interface may have this part of the table in unused entries, for new hosts to pass through. */
#define UNUSED_PART 16
/* Ordinary hosts have fewer addresses. */
#define MANY_ADDRESSES 8u

int
shares_init(struct neighbor_table *table)
{
	for (size_t i = 0; i < RTE_DIM(table->shares); i++) {
		TAILQ_INIT(&table->shares[i].unresolved.entries);
		TAILQ_INIT(&table->shares[i].strangers.entries);
		TAILQ_INIT(&table->shares[i].surplus.entries);
		TAILQ_INIT(&table->shares[i].hosts.entries);
		TAILQ_INIT(&table->shares[i].next_hops.entries);
	}
	table->port_addresses = rte_calloc("neighbors", table->index.hint_mask + 1,
					   sizeof(*table->port_addresses), 0);
	return table->port_addresses != NULL ? 0 : -ENOMEM;
}

static uint32_t *
addresses_of_port(const struct neighbor_table *table, const struct neighbor_info *info)
{
	const uint32_t hash = rte_hash_crc_8byte(link_addr_port(&info->link.addr), info->key.iface);

	return &table->port_addresses[hash & table->index.hint_mask];
}

static struct entry_list *
list_for(struct neighbor_table *table, const struct neighbor_info *info)
{
	struct iface_share *share = &table->shares[info->key.iface];

	if (info->state == NEIGHBOR_NONE)
		return NULL;
	if (info->is_next_hop)
		return &share->next_hops;
	if (!neighbor_is_resolved(info->state))
		return &share->unresolved;
	if (info->is_stranger)
		return &share->strangers;
	return *addresses_of_port(table, info) > RTE_MIN(MANY_ADDRESSES, table->config.limit / 2)
		       ? &share->surplus
		       : &share->hosts;
}

/* False if it was in the right list already. */
static bool
sort(struct neighbor_table *table, struct neighbor *n)
{
	struct entry_list *list = list_for(table, &n->info);

	if (list == n->list)
		return false;
	if (n->list != NULL) {
		TAILQ_REMOVE(&n->list->entries, n, next_in_list);
		n->list->count--;
	}
	n->list = list;
	if (list != NULL) {
		TAILQ_INSERT_TAIL(&list->entries, n, next_in_list);
		list->count++;
	}
	return true;
}

void
shares_update(struct neighbor_table *table, struct neighbor *n, const struct neighbor_info *former)
{
	if (neighbor_is_resolved(former->state))
		--*addresses_of_port(table, former);
	if (neighbor_is_resolved(n->info.state))
		++*addresses_of_port(table, &n->info);
	sort(table, n);
}

struct iface_share *
shares_find_largest(struct neighbor_table *table, struct iface_share *own, enum share_kind kind,
		    uint32_t more)
{
	struct iface_share *const end = table->shares + table->share_count, *largest = NULL;
	uint32_t tenants[CONFIG_MAX_TABLES] = {0};
	unsigned int tenant = own->tenant;

	/* Counting what is wanted keeps two equals from taking turns at displacing each other. */
	tenants[tenant] = more;
	for (const struct iface_share *share = table->shares; share < end; share++)
		tenants[share->tenant] += share->taken[kind];
	for (const struct iface_share *share = table->shares; share < end; share++) {
		if (tenants[share->tenant] > tenants[tenant])
			tenant = share->tenant;
	}
	for (struct iface_share *share = table->shares; share < end; share++) {
		if (share->tenant == tenant &&
		    (largest == NULL || share->taken[kind] > largest->taken[kind]))
			largest = share;
	}
	if (largest == NULL ||
	    (tenant == own->tenant && largest->taken[kind] <= own->taken[kind] + more))
		return own;
	return largest;
}

/*
 * A scan fills the one list, and a flood of ARP or ND the other. Taking from the longer makes
 * either displace itself, and leaves a new host the time to answer or to be used.
 */
static struct neighbor *
find_unused(struct neighbor_table *table, struct iface_share *share)
{
	while (share->strangers.count > share->unresolved.count) {
		struct neighbor *n = TAILQ_FIRST(&share->strangers.entries);

		if (!entry_take_used(table, n))
			return n;
		/* Its timer will want to know too. */
		adjacency_mark_used(entry_adjacency(table, n));
	}
	return TAILQ_FIRST(&share->unresolved.entries);
}

static uint32_t
unused_count(const struct iface_share *share)
{
	return share->unresolved.count + share->strangers.count;
}

/* A host may have lost addresses since this one was put there. */
static struct neighbor *
find_surplus(struct neighbor_table *table, struct iface_share *share)
{
	struct neighbor *n;

	do
		n = TAILQ_FIRST(&share->surplus.entries);
	while (n != NULL && sort(table, n));
	return n;
}

/* Ordinary hosts in use yield to no host of their own interface, or all would take turns. */
static struct neighbor *
find_in_own(struct neighbor_table *table, struct iface_share *own, bool for_next_hop)
{
	const bool has_many_unused = unused_count(own) > table->config.limit / UNUSED_PART;
	struct neighbor *n = has_many_unused ? find_unused(table, own) : NULL;

	if (n == NULL)
		n = find_surplus(table, own);
	if (n == NULL)
		n = find_unused(table, own);
	return n == NULL && for_next_hop ? TAILQ_FIRST(&own->hosts.entries) : n;
}

static struct neighbor *
find_in_any(struct neighbor_table *table, struct iface_share *own, bool for_next_hop)
{
	struct iface_share *share = own;
	struct neighbor *n = NULL;

	for (unsigned int i = 0; i < table->share_count; i++) {
		if (unused_count(&table->shares[i]) > unused_count(share))
			share = &table->shares[i];
	}
	if (unused_count(share) > table->config.limit / UNUSED_PART)
		n = find_unused(table, share);
	if (n != NULL)
		return n;
	share = shares_find_largest(table, own, SHARE_ENTRIES, 1);
	if (share == own)
		return find_in_own(table, own, for_next_hop);
	n = find_unused(table, share);
	if (n == NULL)
		n = find_in_own(table, share, true);
	return n != NULL ? n : TAILQ_FIRST(&share->next_hops.entries);
}

bool
shares_make_room(struct neighbor_table *table, unsigned int iface,
		 const struct neighbor_place *place)
{
	struct iface_share *own = &table->shares[iface];
	struct neighbor *victim;

	own->tenant = place->tenant;
	table->share_count = RTE_MAX(table->share_count, iface + 1);
	if (place->iface_limit != 0 && own->taken[SHARE_ENTRIES] >= place->iface_limit)
		victim = find_in_own(table, own, place->as_hop != NULL);
	else if (table->count == table->config.limit)
		victim = find_in_any(table, own, place->as_hop != NULL);
	else
		return true;
	if (victim != NULL)
		entry_remove(table, victim, DROP_NEIGHBOR_TABLE_FULL);
	return victim != NULL;
}
