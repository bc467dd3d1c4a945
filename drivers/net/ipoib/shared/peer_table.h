/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * The table that peer handles index. Control publishes paths in it, and lcores open, release and
 * use its entries without a lock.
 *
 * A handle is a slot number under a 40-bit generation, so no handle comes round again.
 *
 * A peer's packets either go direct or take a detour through control, which holds them until the
 * path is known. One atomic word counts the packets on that detour and says whether the direct way
 * is open. It opens only at a count of zero, so later packets cannot overtake held ones.
 */

#ifndef IPOIB_PEER_TABLE_H
#define IPOIB_PEER_TABLE_H

#include <stdbool.h>

#include <infiniband/mlx5dv.h>
#include <rte_ring.h>

#include "shared/latch.h"
#include "shared/waker.h"
#include "wire/address.h"

#define IPOIB_PEER_SLOTS 65536
#define IPOIB_HOLD_PER_PEER 128

/*
 * A short AV is bytes 8 to 15 of an address vector: all that differs between unicast peers without
 * a GRH. In a WQE its first byte is constant. That leaves it for the MTU here, in units of 256
 * bytes, so that a path is one atomic word. An MTU of 0 keeps packets off the UD fast path. The
 * other bytes then hold the number of the peer's connections, if it has one.
 */
#define IPOIB_SHORT_AV_OFFSET offsetof(struct mlx5_wqe_av, dqp_dct)

/* Without direct verbs, the number of an address handle stands in the place of rate, SL and LID. */
#define IPOIB_AV_HANDLE_OFFSET offsetof(struct mlx5_wqe_av, stat_rate_sl)

static inline uint32_t
ipoib_av_handle_number(const struct mlx5_wqe_av *av)
{
	uint32_t number;

	memcpy(&number, (const char *)av + IPOIB_AV_HANDLE_OFFSET, sizeof(number));
	return number;
}

/* What the transmit loop reads for each packet. */
struct ipoib_peer_fast {
	uint64_t short_av;
	rte_pmd_ipoib_peer_t handle; /* 0 while the slot is free */
};

struct ipoib_peer_path {
	struct mlx5_wqe_av av;
	uint16_t mtu; /* with the IPoIB header */
	uint16_t lid;
	uint8_t sl;
	uint8_t state; /* enum rte_pmd_ipoib_peer_state */
	uint8_t no_route; /* enum ipoib_counter: the drop while it is unreachable */
	bool is_connected;

	/* Connected mode. All are 0 for a peer that is served by UD alone. */
	uint16_t connected_mtu; /* with the IPoIB header; 0 if a connection is not to be expected */
	uint16_t remote; /* indexes each transmit queue's connections */
	uint16_t unconnected; /* a bit for each transmit queue that should ask for one */
};

/* With the IPoIB header. */
static inline uint32_t
ipoib_peer_path_mtu(const struct ipoib_peer_path *path)
{
	return RTE_MAX(path->mtu, path->connected_mtu);
}

/* What lcores want of a peer. */
struct ipoib_peer_wishes {
	bool refresh;
	bool was_used; /* while it was watched */
	bool membership;
	uint16_t connections; /* a bit for each transmit queue */
};

/* The low 24 bits of the flow word. The others are the handle's generation. */
enum {
	IPOIB_FLOW_DETOURED = 0x03ff, /* how many packets control has yet to send or drop */
	IPOIB_FLOW_OPEN = 0x0400,
	IPOIB_FLOW_DIRECT = 0x0800,
	IPOIB_FLOW_DRAINING = 0x1000, /* the detour takes no more, so that its count reaches zero */
	IPOIB_FLOW_REFUSING = 0x2000, /* there is no path, and it is too early to ask again */
	IPOIB_FLOW_REFRESH = 0x4000,
	IPOIB_FLOW_CHANGED = 0x8000, /* the slot is on the ring of changes */
	IPOIB_FLOW_WATCHED = 0x10000, /* the next packet must claim its way, and tells control */
	IPOIB_FLOW_USED = 0x20000, /* that packet has come */
	IPOIB_FLOW_MEMBERSHIP = 0xc0000, /* enum rte_pmd_ipoib_membership */
	IPOIB_FLOW_MEMBERSHIP_WANTED = 0x100000, /* control clears it when the answer is old */
};

struct ipoib_peer_slot {
	uint64_t flow;
	uint16_t wanted_connections;
	uint64_t addr[IPOIB_WORDS(struct rte_pmd_ipoib_addr)];
	IPOIB_LATCH(struct ipoib_peer_path) path;
};

struct ipoib_peer_table {
	struct ipoib_peer_fast *fast;
	struct ipoib_peer_slot *slots;
	struct rte_ring *free_slots;
	struct rte_ring *changes; /* holds a slot at most once, so it cannot overflow */
	struct ipoib_waker *waker;
};

enum ipoib_peer_way {
	IPOIB_WAY_DIRECT,
	IPOIB_WAY_DETOUR, /* counted: the caller must hand the packet to control */
	IPOIB_WAY_WAIT, /* the direct way is about to open */
	IPOIB_WAY_FULL,
	IPOIB_WAY_UNREACHABLE,
	IPOIB_WAY_STALE,
};

static inline uint16_t
ipoib_peer_slot_of(rte_pmd_ipoib_peer_t handle)
{
	return (uint16_t)handle;
}

/* Returns false unless the handle is open and a datagram of this length can use a short AV. */
static inline bool
ipoib_peer_short_av(const struct ipoib_peer_fast *table, rte_pmd_ipoib_peer_t handle, uint32_t len,
		    uint64_t *av)
{
	const struct ipoib_peer_fast *peer = &table[ipoib_peer_slot_of(handle)];

	/*
	 * Acquire: the address is read before the handle. So if the slot has gone to another peer,
	 * the handle shows it.
	 */
	*av = __atomic_load_n(&peer->short_av, __ATOMIC_ACQUIRE);
	return __atomic_load_n(&peer->handle, __ATOMIC_RELAXED) == handle &&
	       (len - 1) >> 8 < (uint8_t)rte_le_to_cpu_64(*av);
}

/* The number of an open handle's connections, or 0. */
static inline uint32_t
ipoib_peer_remote(const struct ipoib_peer_fast *table, rte_pmd_ipoib_peer_t handle)
{
	const struct ipoib_peer_fast *peer = &table[ipoib_peer_slot_of(handle)];
	/* Acquire: as for the address. */
	const uint64_t word = rte_le_to_cpu_64(__atomic_load_n(&peer->short_av, __ATOMIC_ACQUIRE));

	return __atomic_load_n(&peer->handle, __ATOMIC_RELAXED) == handle && (uint8_t)word == 0
		       ? word >> 8
		       : 0;
}

int ipoib_peer_table_init(struct ipoib_peer_table *table, struct ipoib_waker *waker, int socket);
void ipoib_peer_table_fini(struct ipoib_peer_table *table);

/* For any thread. */
int ipoib_peer_table_open(struct ipoib_peer_table *table, const struct rte_pmd_ipoib_addr *addr,
			  rte_pmd_ipoib_peer_t *handle);
int ipoib_peer_table_release(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);
int ipoib_peer_table_refresh(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);
/* Returns false if the handle is not open. */
bool ipoib_peer_table_read(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			   struct rte_pmd_ipoib_addr *addr, struct ipoib_peer_path *path);
bool ipoib_peer_table_describe(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			       struct rte_pmd_ipoib_peer_info *info);
/* As rte_pmd_ipoib_peer_membership(). */
int ipoib_peer_table_membership(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);
/* Decides how one packet travels. `path` is valid unless the handle is stale. */
enum ipoib_peer_way ipoib_peer_table_claim(struct ipoib_peer_table *table,
					   rte_pmd_ipoib_peer_t handle, bool may_detour,
					   struct ipoib_peer_path *path);

/* The same for a packet that must go to control, whether or not the direct way is open. */
enum ipoib_peer_way ipoib_peer_table_detour(struct ipoib_peer_table *table,
					    rte_pmd_ipoib_peer_t handle);
bool ipoib_peer_table_has_detoured(const struct ipoib_peer_table *table,
				   rte_pmd_ipoib_peer_t handle);
void ipoib_peer_table_want_connection(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
				      unsigned int queue);

/* For control only. */
void ipoib_peer_table_open_broadcast(struct ipoib_peer_table *table,
				     const struct rte_pmd_ipoib_addr *addr);
bool ipoib_peer_table_next_change(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t *handle,
				  struct ipoib_peer_wishes *wishes);
/* Only the flags may differ from those of its present address. */
void ipoib_peer_table_set_addr(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			       const struct rte_pmd_ipoib_addr *addr);
/* Works for a released handle too, until its slot is recycled. */
struct rte_pmd_ipoib_addr ipoib_peer_table_addr(const struct ipoib_peer_table *table,
						rte_pmd_ipoib_peer_t handle);
/* A path that is not ready closes the direct way. */
void ipoib_peer_table_publish(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			      const struct ipoib_peer_path *path);
void ipoib_peer_table_set_flag(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
			       uint64_t flag, bool on);
void ipoib_peer_table_set_membership(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
				     enum rte_pmd_ipoib_membership membership);
/* Keeps the peer off the fast loops until it is sent to, and goes direct again. */
void ipoib_peer_table_watch(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);
void ipoib_peer_table_count_detoured(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle,
				     int packets);
/* Whether the peer lacks a path, and holds all the packets that it may. */
bool ipoib_peer_table_is_full(const struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);
/* Opens the direct way unless packets are still on the detour. */
bool ipoib_peer_table_go_direct(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);
/* Frees the slot if it was released and nothing refers to it any more. */
bool ipoib_peer_table_recycle(struct ipoib_peer_table *table, rte_pmd_ipoib_peer_t handle);

#endif /* IPOIB_PEER_TABLE_H */
