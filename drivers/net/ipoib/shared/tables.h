/* SPDX-License-Identifier: BSD-3-Clause */

/* Where a port's datapath and control meet: what control publishes, and the requests back to it. */

#ifndef IPOIB_TABLES_H
#define IPOIB_TABLES_H

#include "shared/counters.h"
#include "shared/dhcp_clients.h"
#include "shared/key_map.h"
#include "shared/own_addresses.h"
#include "shared/peer_table.h"
#include "shared/waker.h"

/* Limits on the requests of each kind that wait for control. Together they fit the ring. */
#define IPOIB_HOLD_PER_PORT 1000
#define IPOIB_LEARN_BACKLOG 1000
#define IPOIB_TOO_BIG_BACKLOG 32

#define IPOIB_MAX_QUEUES 16
/* Enough for every peer and group, and for as many again that are about to be destroyed. */
#define IPOIB_MAX_ADDRESS_HANDLES (1u << 18)

enum ipoib_framing {
	IPOIB_FRAMING_ETHERNET,
	IPOIB_FRAMING_NATIVE,
};

enum ipoib_sighting_kind {
	IPOIB_SEEN_SENDING, /* the address is that of the sending QP, and may lack a GID */
	IPOIB_SEEN_ON_ANOTHER_QP, /* the MAC is known already, by the IP address */
	IPOIB_SEEN_IN_ARP,
	IPOIB_SEEN_IN_ND,
	IPOIB_SEEN_IN_REDIRECT, /* the address is not the sender's */
};

/* Ethernet framing has seen an interface that the maps do not know, or not in this way. */
struct ipoib_sighting {
	enum ipoib_sighting_kind kind;
	enum rte_pmd_ipoib_nd_form nd_form;
	struct rte_ether_addr mac;
	struct rte_pmd_ipoib_addr addr;
	struct rte_pmd_ipoib_sender sender;
	uint64_t ip_key; /* 0 if the packet had no source address */
};

enum ipoib_request_type {
	IPOIB_REQUEST_HOLD, /* a packet on its peer's detour */
	IPOIB_REQUEST_FORWARD, /* a frame that control must read, or find the peer for */
	IPOIB_REQUEST_LEARN,
	IPOIB_REQUEST_TOO_BIG, /* a frame that was dropped, and is to be answered */
};

struct ipoib_request {
	enum ipoib_request_type type;
	union {
		struct {
			struct rte_mbuf *mbuf;
			rte_pmd_ipoib_peer_t peer;
			uint8_t queue;
		} hold;
		struct {
			struct rte_mbuf *mbuf;
			uint16_t mtu;
		} too_big;
		struct {
			struct rte_mbuf *mbuf;
			uint64_t mac;
			struct ipoib_gid mgid; /* zero for unicast */
			uint8_t queue;
		} forward;
		struct ipoib_sighting learn;
	};
};

struct ipoib_tables {
	struct ipoib_peer_table peers;
	enum ipoib_framing framing;
	bool link_up;
	IPOIB_LATCH(struct rte_pmd_ipoib_info) info;
	/* The portable datapath only: what the numbers in its address vectors stand for. */
	struct ibv_ah **address_handles;

	/* These change only while the port is stopped. */
	uint32_t relay_qpn;
	uint32_t qpns[IPOIB_MAX_QUEUES];
	uint16_t qp_count;
	uint16_t rx_queues;
	uint16_t tx_queues;
	rte_pmd_ipoib_peer_t loopback_peer; /* none but in loopback mode */
	uint32_t max_held_mbufs;

	/* Ethernet framing only. */
	uint64_t own_mac; /* as a key */
	rte_pmd_ipoib_peer_t default_peer;
	struct ipoib_key_map *peer_of_mac; /* and of MGID */
	struct ipoib_key_map *mac_of_sender; /* by LID and QPN, and by LID and IP address */

	struct rte_ring *requests __rte_cache_aligned;
	struct ipoib_waker *waker;
	uint32_t held;
	uint32_t held_mbufs;
	uint32_t unacknowledged_mbufs; /* of the chains on connections */
	uint32_t unlearned;
	uint32_t unanswered;
	uint32_t failed_queues; /* a bit for each queue pair */
	bool connection_failed;
	bool announced; /* a broadcast may have drawn hosts away from their queues */
	struct ipoib_dhcp_clients dhcp_clients;
	struct ipoib_own_addresses own_addresses;

	struct ipoib_counters counters __rte_cache_aligned; /* control's */
	/* Of those, what it has sent for each transmit queue. */
	struct {
		uint64_t packets;
		uint64_t bytes;
	} sent_for[IPOIB_MAX_QUEUES];
};

static inline void
ipoib_tables_count_sent_for(struct ipoib_tables *tables, unsigned int queue, uint32_t bytes)
{
	__atomic_fetch_add(&tables->sent_for[queue].packets, 1, __ATOMIC_RELAXED);
	__atomic_fetch_add(&tables->sent_for[queue].bytes, bytes, __ATOMIC_RELAXED);
}

/* Keys and values of the maps are made of wire bytes, so that the fast paths swap none. */
#define IPOIB_MAC_KEY_MASK RTE_BE64(0xffffffffffff0000)
#define IPOIB_SENDER_KEY_MASK RTE_BE64(0x0000ffff00ffffff)

static inline uint64_t
ipoib_mac_key(const struct rte_ether_addr *mac)
{
	uint64_t key = 0;

	memcpy(&key, mac, sizeof(*mac));
	return key;
}

static inline struct rte_ether_addr
ipoib_mac_of_key(uint64_t key)
{
	struct rte_ether_addr mac;

	memcpy(&mac, &key, sizeof(mac));
	return mac;
}

static inline uint64_t
ipoib_sender_key(const struct rte_pmd_ipoib_sender *sender)
{
	uint64_t key;

	memcpy(&key, sender, sizeof(key));
	return key & IPOIB_SENDER_KEY_MASK;
}

/* A GID of zero is not known. The prefix does not count, since hosts may have a stale one. */
static inline bool
ipoib_may_be_one_port(const struct ipoib_gid *a, const struct ipoib_gid *b)
{
	return ipoib_gid_guid(a) == ipoib_gid_guid(b) || ipoib_gid_guid(a) == 0 ||
	       ipoib_gid_guid(b) == 0;
}

/* For an address of either family. 0 for the unspecified one. */
uint64_t ipoib_ip_sender_key(rte_be16_t lid, const uint8_t *ip, size_t len);
/* A hash, which no MAC's key equals. */
uint64_t ipoib_mgid_key(const struct ipoib_gid *mgid);

int ipoib_tables_init(struct ipoib_tables *tables, enum ipoib_framing framing,
		      struct ipoib_waker *waker, int socket);
void ipoib_tables_fini(struct ipoib_tables *tables);

/* How much of the room for held packets may be filled, in eighths. */
enum ipoib_hold_share {
	IPOIB_HOLD_WAITING = 6, /* for long: past that, control drops from the peer with the most */
	IPOIB_HOLD_FURTHER = 7, /* by the packets of peers that have some held already */
	IPOIB_HOLD_FIRST = 8,
};

/* Whether so many packets, in so many mbufs, leave nothing of that share. */
static inline bool
ipoib_tables_fill_share(const struct ipoib_tables *tables, enum ipoib_hold_share share,
			uint32_t packets, uint32_t mbufs)
{
	return packets >= IPOIB_HOLD_PER_PORT * share / IPOIB_HOLD_FIRST ||
	       mbufs >= tables->max_held_mbufs * share / IPOIB_HOLD_FIRST;
}

/* Room for one more held packet of so many mbufs. It is given back once that is sent or dropped. */
bool ipoib_tables_reserve_hold(struct ipoib_tables *tables, uint32_t mbufs,
			       enum ipoib_hold_share share);
void ipoib_tables_release_hold(struct ipoib_tables *tables, uint32_t mbufs);
/* Needs a reservation, and so cannot fail. */
void ipoib_tables_hand_over(struct ipoib_tables *tables, const struct ipoib_request *request);
/* Returns false if control is too far behind. */
bool ipoib_tables_request_learn(struct ipoib_tables *tables, const struct ipoib_sighting *sighting);
void ipoib_tables_request_recovery(struct ipoib_tables *tables, unsigned int queue);
void ipoib_tables_report_broken_connection(struct ipoib_tables *tables);
/* Takes a frame that is too long for its peer. In Ethernet framing, control will answer it. */
void ipoib_tables_report_too_big(struct ipoib_tables *tables, struct rte_mbuf *m, uint32_t max_len);

/* Which of the port's queue pairs has this number, or -1. */
int ipoib_tables_queue_of(const struct ipoib_tables *tables, uint32_t qpn);
/* Changes the port's address into the one that this peer is told. */
void ipoib_tables_addr_for_peer(const struct ipoib_tables *tables,
				const struct rte_pmd_ipoib_addr *peer,
				struct rte_pmd_ipoib_addr *own);

static inline uint64_t
ipoib_tables_own_mac(const struct ipoib_tables *tables)
{
	return __atomic_load_n(&tables->own_mac, __ATOMIC_RELAXED);
}

/* While this is false, a MAC that is not in the map was never given to the application. */
static inline bool
ipoib_tables_is_learning(const struct ipoib_tables *tables)
{
	/* Acquire: the count is read before the map, which control fills before it counts down. */
	return __atomic_load_n(&tables->unlearned, __ATOMIC_ACQUIRE) != 0;
}

#endif /* IPOIB_TABLES_H */
