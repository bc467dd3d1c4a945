/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_malloc.h>

#include "shared/peer_table.h"
#include "shared/ring.h"

#define HANDLE_GENERATION_SHIFT 16
#define FLOW_GENERATION_SHIFT 24
#define FLOW_MEMBERSHIP_SHIFT 18
/* Slot 0 is the null handle's, and slot 1 the broadcast group's. */
#define FIRST_UNRESERVED_SLOT 2

/*
 * Every access to a flow word is an acquire, a release or both. It orders the slot's address and
 * path, written before a flag is set, against their being read once that flag is seen.
 */
static uint64_t
flow_load(const struct ipoib_peer_slot *slot)
{
	return __atomic_load_n(&slot->flow, __ATOMIC_ACQUIRE);
}

static bool
flow_replace(struct ipoib_peer_slot *slot, uint64_t *seen, uint64_t next)
{
	return __atomic_compare_exchange_n(&slot->flow, seen, next, false, __ATOMIC_ACQ_REL,
					   __ATOMIC_ACQUIRE);
}

static bool
flow_is_open(uint64_t flow, rte_pmd_ipoib_peer_t handle)
{
	return flow >> FLOW_GENERATION_SHIFT == handle >> HANDLE_GENERATION_SHIFT &&
	       (flow & IPOIB_FLOW_OPEN) != 0;
}

static rte_pmd_ipoib_peer_t
handle_of(uint64_t flow, uint32_t index)
{
	return flow >> FLOW_GENERATION_SHIFT << HANDLE_GENERATION_SHIFT | index;
}

static struct ipoib_peer_slot *
slot_of(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	return &table->slots[ipoib_peer_slot_of(handle)];
}

static void
enqueue_slot(struct rte_ring *ring, uint32_t index)
{
	rte_ring_enqueue_elem(ring, &index, sizeof(index));
}

static void
announce_change(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	enqueue_slot(table->changes, ipoib_peer_slot_of(handle));
	ipoib_wake(table->waker);
}

int
ipoib_peer_table_init(struct ipoib_peer_table *table, struct ipoib_waker *waker, int socket)
{
	table->waker = waker;
	table->fast = rte_zmalloc_socket("ipoib_peers", IPOIB_PEER_SLOTS * sizeof(*table->fast),
					 RTE_CACHE_LINE_SIZE, socket);
	/* Ordinary memory, so that slots cost nothing until they are used. */
	table->slots = calloc(IPOIB_PEER_SLOTS, sizeof(*table->slots));
	table->free_slots =
		ipoib_ring_create(sizeof(uint32_t), IPOIB_PEER_SLOTS, RING_F_SP_ENQ, socket);
	table->changes =
		ipoib_ring_create(sizeof(uint32_t), IPOIB_PEER_SLOTS, RING_F_SC_DEQ, socket);
	if (table->fast == NULL || table->slots == NULL || table->free_slots == NULL ||
	    table->changes == NULL) {
		ipoib_peer_table_fini(table);
		return -ENOMEM;
	}
	for (uint32_t index = FIRST_UNRESERVED_SLOT; index < IPOIB_PEER_SLOTS; index++)
		enqueue_slot(table->free_slots, index);
	return 0;
}

void
ipoib_peer_table_fini(struct ipoib_peer_table *table)
{
	rte_free(table->fast);
	free(table->slots);
	rte_free(table->free_slots);
	rte_free(table->changes);
	*table = (struct ipoib_peer_table){0};
}

static void
occupy(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
       const struct rte_pmd_ipoib_addr *addr)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);

	ipoib_words_store(slot->addr, addr, sizeof(*addr));
	__atomic_store_n(&table->fast[ipoib_peer_slot_of(handle)].handle, handle, __ATOMIC_RELAXED);
	__atomic_store_n(&slot->flow,
			 handle >> HANDLE_GENERATION_SHIFT << FLOW_GENERATION_SHIFT |
				 IPOIB_FLOW_OPEN | IPOIB_FLOW_CHANGED,
			 __ATOMIC_RELEASE);
	announce_change(table, handle);
}

int
ipoib_peer_table_open(struct ipoib_peer_table *table, const struct rte_pmd_ipoib_addr *addr,
		      rte_pmd_ipoib_peer_t *handle)
{
	uint32_t index;

	if (rte_ring_dequeue_elem(table->free_slots, &index, sizeof(index)) != 0)
		return -ENOSPC;
	*handle = handle_of(flow_load(&table->slots[index]), index) +
		  RTE_BIT64(HANDLE_GENERATION_SHIFT);
	occupy(table, *handle, addr);
	return 0;
}

void
ipoib_peer_table_open_broadcast(struct ipoib_peer_table *table,
				const struct rte_pmd_ipoib_addr *addr)
{
	occupy(table, RTE_PMD_IPOIB_PEER_BROADCAST, addr);
}

/* Changes an open peer's flags and brings the slot to control's attention. */
static int
request_change(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle, uint64_t set,
	       uint64_t clear)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);
	uint64_t flow = flow_load(slot);

	do {
		if (!flow_is_open(flow, handle))
			return -ENOENT;
	} while (!flow_replace(slot, &flow, (flow & ~clear) | set | IPOIB_FLOW_CHANGED));
	if ((flow & IPOIB_FLOW_CHANGED) == 0)
		announce_change(table, handle);
	return 0;
}

int
ipoib_peer_table_release(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	rte_pmd_ipoib_peer_t expected = handle;

	/* The fast entry goes first, because the slot may be reused as soon as control knows. */
	if (ipoib_peer_slot_of(handle) < FIRST_UNRESERVED_SLOT ||
	    !__atomic_compare_exchange_n(&table->fast[ipoib_peer_slot_of(handle)].handle, &expected,
					 0, false, __ATOMIC_RELAXED, __ATOMIC_RELAXED))
		return -ENOENT;
	return request_change(table, handle, 0, IPOIB_FLOW_OPEN);
}

int
ipoib_peer_table_refresh(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	return request_change(table, handle, IPOIB_FLOW_REFRESH, 0);
}

struct rte_pmd_ipoib_addr
ipoib_peer_table_addr(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	struct rte_pmd_ipoib_addr addr;

	ipoib_words_load(slot_of(table, handle)->addr, &addr, sizeof(addr));
	return addr;
}

bool
ipoib_peer_table_read(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
		      struct rte_pmd_ipoib_addr *addr, struct ipoib_peer_path *path)
{
	const struct ipoib_peer_slot *slot = slot_of(table, handle);

	if (addr != NULL)
		*addr = ipoib_peer_table_addr(table, handle);
	if (path != NULL)
		IPOIB_LATCH_READ(&slot->path, path);
	return flow_is_open(flow_load(slot), handle);
}

bool
ipoib_peer_table_describe(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			  struct rte_pmd_ipoib_peer_info *info)
{
	struct rte_pmd_ipoib_addr addr;
	struct ipoib_peer_path path;

	if (!ipoib_peer_table_read(table, handle, &addr, &path))
		return false;
	*info = (struct rte_pmd_ipoib_peer_info){
		.addr = addr,
		.state = path.state,
		.lid = path.lid,
		.mtu = path.mtu == 0 ? 0 : ipoib_peer_path_mtu(&path) - IPOIB_HDR_LEN,
		.sl = path.sl,
		.transport =
			path.is_connected ? RTE_PMD_IPOIB_TRANSPORT_RC : RTE_PMD_IPOIB_TRANSPORT_UD,
	};
	return true;
}

int
ipoib_peer_table_membership(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	const uint64_t flow = flow_load(slot_of(table, handle));

	if (!flow_is_open(flow, handle))
		return -ENOENT;
	if ((flow & IPOIB_FLOW_MEMBERSHIP_WANTED) == 0) {
		const struct rte_pmd_ipoib_addr addr = ipoib_peer_table_addr(table, handle);

		if (ipoib_gid_is_multicast(ipoib_addr_gid(&addr)))
			return -EINVAL;
		request_change(table, handle, IPOIB_FLOW_MEMBERSHIP_WANTED, 0);
	}
	return (flow & IPOIB_FLOW_MEMBERSHIP) >> FLOW_MEMBERSHIP_SHIFT;
}

static bool
detour_has_room(uint64_t flow)
{
	return (flow & IPOIB_FLOW_DRAINING) == 0 &&
	       (flow & IPOIB_FLOW_DETOURED) < IPOIB_HOLD_PER_PEER;
}

enum ipoib_peer_way
ipoib_peer_table_claim(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle, bool may_detour,
		       struct ipoib_peer_path *path)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);

	for (;;) {
		uint64_t flow = flow_load(slot);
		bool ready;

		if (!flow_is_open(flow, handle) ||
		    !ipoib_peer_table_read(table, handle, NULL, path))
			return IPOIB_WAY_STALE;
		ready = path->state == RTE_PMD_IPOIB_PEER_READY;
		if ((flow & IPOIB_FLOW_WATCHED) != 0)
			request_change(table, handle, IPOIB_FLOW_USED, IPOIB_FLOW_WATCHED);
		if (ready && (flow & IPOIB_FLOW_DIRECT) != 0)
			return IPOIB_WAY_DIRECT;
		if ((flow & IPOIB_FLOW_REFUSING) != 0)
			return IPOIB_WAY_UNREACHABLE;
		if (!may_detour || !detour_has_room(flow))
			return ready ? IPOIB_WAY_WAIT : IPOIB_WAY_FULL;
		if (flow_replace(slot, &flow, flow + 1))
			return IPOIB_WAY_DETOUR;
	}
}

enum ipoib_peer_way
ipoib_peer_table_detour(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);
	uint64_t flow = flow_load(slot);

	do {
		if (!flow_is_open(flow, handle))
			return IPOIB_WAY_STALE;
		if (!detour_has_room(flow))
			return IPOIB_WAY_WAIT;
	} while (!flow_replace(slot, &flow, flow + 1));
	return IPOIB_WAY_DETOUR;
}

bool
ipoib_peer_table_has_detoured(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	return (flow_load(slot_of(table, handle)) & IPOIB_FLOW_DETOURED) != 0;
}

void
ipoib_peer_table_want_connection(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
				 unsigned int queue)
{
	/* The change of the flow word that follows makes this one visible. */
	__atomic_fetch_or(&slot_of(table, handle)->wanted_connections, RTE_BIT32(queue),
			  __ATOMIC_RELAXED);
	request_change(table, handle, 0, 0);
}

void
ipoib_peer_table_set_addr(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			  const struct rte_pmd_ipoib_addr *addr)
{
	ipoib_words_store(slot_of(table, handle)->addr, addr, sizeof(*addr));
}

bool
ipoib_peer_table_next_change(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t *handle,
			     struct ipoib_peer_wishes *wishes)
{
	uint32_t index;
	uint64_t flow;

	if (rte_ring_dequeue_elem(table->changes, &index, sizeof(index)) != 0)
		return false;
	flow = __atomic_fetch_and(
		&table->slots[index].flow,
		~(uint64_t)(IPOIB_FLOW_CHANGED | IPOIB_FLOW_REFRESH | IPOIB_FLOW_USED),
		__ATOMIC_ACQ_REL);
	*handle = handle_of(flow, index);
	wishes->refresh = (flow & IPOIB_FLOW_REFRESH) != 0;
	wishes->was_used = (flow & IPOIB_FLOW_USED) != 0;
	wishes->membership = (flow & IPOIB_FLOW_MEMBERSHIP_WANTED) != 0;
	wishes->connections =
		__atomic_exchange_n(&table->slots[index].wanted_connections, 0, __ATOMIC_RELAXED);
	return true;
}

static void
publish_short_av(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
		 const struct ipoib_peer_path *path)
{
	union {
		uint8_t mtu_256;
		uint64_t word;
	} av = {.word = 0};

	if ((flow_load(slot_of(table, handle)) & IPOIB_FLOW_WATCHED) != 0)
		path = NULL;
	if (path != NULL && (path->remote != 0 || path->unconnected != 0)) {
		av.word = rte_cpu_to_le_64((uint64_t)path->remote << 8);
	} else if (path != NULL && path->av.grh_gid_fl == 0) {
		memcpy(&av, (const char *)&path->av + IPOIB_SHORT_AV_OFFSET, sizeof(av));
		av.mtu_256 = path->mtu >> 8;
	}
	/* Release: the slot's former handle is cleared before its new peer's address appears. */
	__atomic_store_n(&table->fast[ipoib_peer_slot_of(handle)].short_av, av.word,
			 __ATOMIC_RELEASE);
}

void
ipoib_peer_table_set_flag(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			  uint64_t flag, bool on)
{
	if (on)
		__atomic_fetch_or(&slot_of(table, handle)->flow, flag, __ATOMIC_ACQ_REL);
	else
		__atomic_fetch_and(&slot_of(table, handle)->flow, ~flag, __ATOMIC_ACQ_REL);
}

void
ipoib_peer_table_set_membership(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
				enum rte_pmd_ipoib_membership membership)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);
	/* Nobody else writes these bits, so one step turns the old value into the new. */
	const uint64_t change = (flow_load(slot) & IPOIB_FLOW_MEMBERSHIP) ^
				(uint64_t)membership << FLOW_MEMBERSHIP_SHIFT;

	if (change != 0)
		__atomic_fetch_xor(&slot->flow, change, __ATOMIC_ACQ_REL);
}

void
ipoib_peer_table_watch(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	ipoib_peer_table_set_flag(table, handle, IPOIB_FLOW_WATCHED, true);
	publish_short_av(table, handle, NULL);
}

void
ipoib_peer_table_publish(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			 const struct ipoib_peer_path *path)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);

	if (path->state != RTE_PMD_IPOIB_PEER_READY)
		ipoib_peer_table_set_flag(table, handle, IPOIB_FLOW_DIRECT | IPOIB_FLOW_DRAINING,
					  false);
	IPOIB_LATCH_WRITE(&slot->path, path);
	publish_short_av(table, handle, (flow_load(slot) & IPOIB_FLOW_DIRECT) != 0 ? path : NULL);
}

void
ipoib_peer_table_count_detoured(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
				int packets)
{
	__atomic_fetch_add(&slot_of(table, handle)->flow, (int64_t)packets, __ATOMIC_ACQ_REL);
}

bool
ipoib_peer_table_is_full(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	const struct ipoib_peer_slot *slot = slot_of(table, handle);
	struct ipoib_peer_path path;

	IPOIB_LATCH_READ(&slot->path, &path);
	return path.state != RTE_PMD_IPOIB_PEER_READY &&
	       (flow_load(slot) & IPOIB_FLOW_DETOURED) >= IPOIB_HOLD_PER_PEER;
}

bool
ipoib_peer_table_go_direct(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	struct ipoib_peer_slot *slot = slot_of(table, handle);
	uint64_t flow = flow_load(slot);
	struct ipoib_peer_path path;

	do {
		if ((flow & IPOIB_FLOW_DETOURED) != 0)
			return false;
	} while (!flow_replace(slot, &flow,
			       (flow & ~(uint64_t)IPOIB_FLOW_DRAINING) | IPOIB_FLOW_DIRECT));
	IPOIB_LATCH_READ(&slot->path, &path);
	publish_short_av(table, handle, &path);
	return true;
}

bool
ipoib_peer_table_recycle(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle)
{
	const struct ipoib_peer_path none = {.state = RTE_PMD_IPOIB_PEER_RESOLVING};

	/* Nobody else changes the word of a released peer, so this answer stays true. */
	if ((flow_load(slot_of(table, handle)) &
	     (IPOIB_FLOW_OPEN | IPOIB_FLOW_CHANGED | IPOIB_FLOW_DETOURED)) != 0)
		return false;
	ipoib_peer_table_publish(table, handle, &none);
	enqueue_slot(table->free_slots, ipoib_peer_slot_of(handle));
	return true;
}
