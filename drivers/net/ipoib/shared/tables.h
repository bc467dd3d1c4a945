/* SPDX-License-Identifier: BSD-3-Clause */

/* Where a port's datapath and control meet: what control publishes, and the requests back to it. */

#ifndef IPOIB_TABLES_H
#define IPOIB_TABLES_H

#include "shared/counters.h"
#include "shared/dhcp_clients.h"
#include "shared/key_map.h"
#include "shared/peer_table.h"
#include "shared/waker.h"

/* Limits on the requests of each kind that wait for control. Together they fit the ring. */
#define IPOIB_HOLD_PER_PORT 1000
#define IPOIB_LEARN_BACKLOG 1000

enum ipoib_framing {
	IPOIB_FRAMING_ETHERNET,
	IPOIB_FRAMING_NATIVE,
};

enum ipoib_sighting_kind {
	IPOIB_SEEN_SENDING, /* the address is that of the sending QP, and may lack a GID */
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
};

struct ipoib_request {
	enum ipoib_request_type type;
	union {
		struct {
			struct rte_mbuf *mbuf;
			rte_pmd_ipoib_peer_t peer;
		} hold;
		struct {
			struct rte_mbuf *mbuf;
			uint64_t mac;
			struct ipoib_gid mgid; /* zero for unicast */
		} forward;
		struct ipoib_sighting learn;
	};
};

struct ipoib_tables {
	struct ipoib_peer_table peers;
	enum ipoib_framing framing;
	bool link_up;
	IPOIB_LATCH(struct rte_pmd_ipoib_info) info;
	uint32_t relay_qpn;

	/* Ethernet framing only. */
	uint64_t own_mac; /* as a key */
	rte_pmd_ipoib_peer_t default_peer;
	struct ipoib_key_map *peer_of_mac; /* and of MGID */
	struct ipoib_key_map *mac_of_sender; /* by LID and QPN, and by LID and IP address */

	struct rte_ring *requests __rte_cache_aligned;
	struct ipoib_waker *waker;
	uint32_t held;
	uint32_t unlearned;
	bool queue_failed;
	struct ipoib_dhcp_clients dhcp_clients;
};

/* Keys and values of the maps are made of wire bytes, so that the fast paths swap none. */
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
	return key & RTE_BE64(0x0000ffff00ffffff);
}

/* For an address of either family. 0 for the unspecified one. */
uint64_t ipoib_ip_sender_key(rte_be16_t lid, const uint8_t *ip, size_t len);
/* A hash, which no MAC's key equals. */
uint64_t ipoib_mgid_key(const struct ipoib_gid *mgid);

int ipoib_tables_init(struct ipoib_tables *tables, enum ipoib_framing framing,
		      struct ipoib_waker *waker, int socket);
void ipoib_tables_fini(struct ipoib_tables *tables);

/* Room for one more held packet. It is given back when the packet is sent or dropped. */
bool ipoib_tables_reserve_hold(struct ipoib_tables *tables);
void ipoib_tables_release_hold(struct ipoib_tables *tables);
/* Needs a reservation, and so cannot fail. */
void ipoib_tables_hand_over(struct ipoib_tables *tables, const struct ipoib_request *request);
/* Returns false if control is too far behind. */
bool ipoib_tables_request_learn(struct ipoib_tables *tables, const struct ipoib_sighting *sighting);
void ipoib_tables_request_recovery(struct ipoib_tables *tables);

/* While this is false, a MAC that is not in the map was never given to the application. */
static inline bool
ipoib_tables_is_learning(const struct ipoib_tables *tables)
{
	/* Acquire: the count is read before the map, which control fills before it counts down. */
	return __atomic_load_n(&tables->unlearned, __ATOMIC_ACQUIRE) != 0;
}

#endif /* IPOIB_TABLES_H */
