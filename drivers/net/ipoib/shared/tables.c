/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "shared/ring.h"
#include "shared/tables.h"

#define REQUEST_RING_SIZE 2048

_Static_assert(IPOIB_HOLD_PER_PORT + IPOIB_LEARN_BACKLOG < REQUEST_RING_SIZE,
	       "the request ring must never be full");
_Static_assert(IPOIB_HOLD_PER_PORT <= IPOIB_FLOW_DETOURED, "one peer may have every held packet");

static struct ipoib_key_map *
create_map(int socket)
{
	struct ipoib_key_map *map =
		rte_zmalloc_socket("ipoib_macs", sizeof(*map), RTE_CACHE_LINE_SIZE, socket);

	if (map != NULL)
		ipoib_key_map_init(map);
	return map;
}

int
ipoib_tables_init(struct ipoib_tables *tables, enum ipoib_framing framing,
		  struct ipoib_waker *waker, int socket)
{
	bool complete;

	*tables = (struct ipoib_tables){.framing = framing, .waker = waker};
	tables->requests = ipoib_ring_create(sizeof(struct ipoib_request), REQUEST_RING_SIZE,
					     RING_F_SC_DEQ, socket);
	complete = tables->requests != NULL && ipoib_peer_table_init(&tables->peers, socket) == 0;
	if (complete && framing == IPOIB_FRAMING_ETHERNET) {
		tables->peer_of_mac = create_map(socket);
		tables->mac_of_sender = create_map(socket);
		complete = tables->peer_of_mac != NULL && tables->mac_of_sender != NULL;
	}
	if (!complete) {
		ipoib_tables_fini(tables);
		return -ENOMEM;
	}
	return 0;
}

void
ipoib_tables_fini(struct ipoib_tables *tables)
{
	ipoib_peer_table_fini(&tables->peers);
	rte_free(tables->requests);
	rte_free(tables->peer_of_mac);
	rte_free(tables->mac_of_sender);
	*tables = (struct ipoib_tables){0};
}

static bool
reserve(uint32_t *in_use, uint32_t limit)
{
	if (__atomic_fetch_add(in_use, 1, __ATOMIC_RELAXED) < limit)
		return true;
	__atomic_fetch_sub(in_use, 1, __ATOMIC_RELAXED);
	return false;
}

static void
post(struct ipoib_tables *tables, const struct ipoib_request *request)
{
	/* The ring copies its elements as words. */
	uint32_t words[sizeof(*request) / sizeof(uint32_t)];

	memcpy(words, request, sizeof(words));
	rte_ring_enqueue_elem(tables->requests, words, sizeof(words));
	ipoib_wake(tables->waker);
}

bool
ipoib_tables_reserve_hold(struct ipoib_tables *tables)
{
	return reserve(&tables->held, IPOIB_HOLD_PER_PORT);
}

void
ipoib_tables_release_hold(struct ipoib_tables *tables)
{
	__atomic_fetch_sub(&tables->held, 1, __ATOMIC_RELAXED);
}

void
ipoib_tables_request_hold(struct ipoib_tables *tables, enum ipoib_request_type type,
			  struct rte_mbuf *m, uint64_t destination)
{
	post(tables, &(struct ipoib_request){.type = type, .hold = {m, destination}});
}

bool
ipoib_tables_request_learn(struct ipoib_tables *tables, const struct ipoib_sighting *sighting)
{
	if (!reserve(&tables->unlearned, IPOIB_LEARN_BACKLOG))
		return false;
	post(tables, &(struct ipoib_request){.type = IPOIB_REQUEST_LEARN, .learn = *sighting});
	return true;
}

void
ipoib_tables_request_recovery(struct ipoib_tables *tables)
{
	__atomic_store_n(&tables->queue_failed, true, __ATOMIC_RELAXED);
	ipoib_wake(tables->waker);
}
