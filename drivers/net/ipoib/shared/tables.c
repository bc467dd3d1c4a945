/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_jhash.h>

#include "shared/ring.h"
#include "shared/tables.h"

#define REQUEST_RING_SIZE 2048

_Static_assert(IPOIB_HOLD_PER_PORT + IPOIB_LEARN_BACKLOG + IPOIB_TOO_BIG_BACKLOG <
		       REQUEST_RING_SIZE,
	       "the request ring must never be full");
_Static_assert(IPOIB_HOLD_PER_PORT <= IPOIB_FLOW_DETOURED, "one peer may have every held packet");

uint64_t
ipoib_ip_sender_key(rte_be16_t lid, const uint8_t *ip, size_t len)
{
	uint32_t words[IPOIB_IPV6_ADDR_LEN / sizeof(uint32_t)] = {0};

	memcpy(words, ip, len);
	if ((words[0] | words[1] | words[2] | words[3]) == 0)
		return 0;
	/* The length sets these keys apart from those of queue pairs. */
	return rte_cpu_to_be_64(
		(uint64_t)len << 48 | (uint64_t)rte_be_to_cpu_16(lid) << 32 |
		(len == sizeof(words) ? rte_jhash_32b(words, RTE_DIM(words), 0) : words[0]));
}

uint64_t
ipoib_mgid_key(const struct ipoib_gid *mgid)
{
	uint32_t words[sizeof(*mgid) / sizeof(uint32_t)];
	uint32_t high = 0;
	uint32_t low = 0;

	memcpy(words, mgid, sizeof(words));
	rte_jhash_32b_2hashes(words, RTE_DIM(words), &high, &low);
	return rte_cpu_to_be_64((uint64_t)high << 32 | low << 8 | 1);
}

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

	*tables = (struct ipoib_tables){
		.framing = framing, .waker = waker, .max_held_mbufs = IPOIB_HOLD_PER_PORT};
	tables->requests = ipoib_ring_create(sizeof(struct ipoib_request), REQUEST_RING_SIZE,
					     RING_F_SC_DEQ, socket);
	complete = tables->requests != NULL &&
		   ipoib_peer_table_init(&tables->peers, waker, socket) == 0;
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
	free(tables->address_handles);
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

void
ipoib_tables_hand_over(struct ipoib_tables *tables, const struct ipoib_request *request)
{
	/* The ring copies its elements as words. */
	uint32_t words[sizeof(*request) / sizeof(uint32_t)];

	memcpy(words, request, sizeof(words));
	rte_ring_enqueue_elem(tables->requests, words, sizeof(words));
	ipoib_wake(tables->waker);
}

/* The last packet may pass the limit, so that no chain is too long ever to be held. */
bool
ipoib_tables_reserve_hold(struct ipoib_tables *tables, uint32_t mbufs, enum ipoib_hold_share share)
{
	const uint32_t packets_before = __atomic_fetch_add(&tables->held, 1, __ATOMIC_RELAXED);
	const uint32_t mbufs_before =
		__atomic_fetch_add(&tables->held_mbufs, mbufs, __ATOMIC_RELAXED);

	if (!ipoib_tables_fill_share(tables, share, packets_before, mbufs_before))
		return true;
	ipoib_tables_release_hold(tables, mbufs);
	return false;
}

void
ipoib_tables_release_hold(struct ipoib_tables *tables, uint32_t mbufs)
{
	__atomic_fetch_sub(&tables->held, 1, __ATOMIC_RELAXED);
	__atomic_fetch_sub(&tables->held_mbufs, mbufs, __ATOMIC_RELAXED);
}

bool
ipoib_tables_request_learn(struct ipoib_tables *tables, const struct ipoib_sighting *sighting)
{
	if (!reserve(&tables->unlearned, IPOIB_LEARN_BACKLOG))
		return false;
	ipoib_tables_hand_over(
		tables, &(struct ipoib_request){.type = IPOIB_REQUEST_LEARN, .learn = *sighting});
	return true;
}

void
ipoib_tables_request_recovery(struct ipoib_tables *tables, unsigned int queue)
{
	__atomic_fetch_or(&tables->failed_queues, RTE_BIT32(queue), __ATOMIC_RELAXED);
	ipoib_wake(tables->waker);
}

void
ipoib_tables_report_broken_connection(struct ipoib_tables *tables)
{
	/* Release: the connection is marked before the flag that has control look for it. */
	__atomic_store_n(&tables->connection_failed, true, __ATOMIC_RELEASE);
	ipoib_wake(tables->waker);
}

void
ipoib_tables_report_too_big(struct ipoib_tables *tables, struct rte_mbuf *m, uint32_t max_len)
{
	if (tables->framing == IPOIB_FRAMING_ETHERNET &&
	    tables->loopback_peer == RTE_PMD_IPOIB_PEER_NONE &&
	    reserve(&tables->unanswered, IPOIB_TOO_BIG_BACKLOG))
		ipoib_tables_hand_over(
			tables, &(struct ipoib_request){.type = IPOIB_REQUEST_TOO_BIG,
							.too_big = {m, max_len - IPOIB_HDR_LEN}});
	else
		rte_pktmbuf_free(m);
}

int
ipoib_tables_queue_of(const struct ipoib_tables *tables, uint32_t qpn)
{
	for (int i = 0; i < tables->qp_count; i++)
		if (tables->qpns[i] == qpn)
			return i;
	return -1;
}

void
ipoib_tables_addr_for_peer(const struct ipoib_tables *tables, const struct rte_pmd_ipoib_addr *peer,
			   struct rte_pmd_ipoib_addr *own)
{
	if (tables->rx_queues > 1)
		ipoib_put_be(own->qpn, sizeof(own->qpn),
			     tables->qpns[ipoib_addr_spread(peer, tables->rx_queues)]);
}
