/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_IFACE_H
#define FWD_IFACE_H

#include <rte_spinlock.h>

#include "config/config.h"
#include "tables/route.h"

struct tx_queue_lock {
	rte_spinlock_t lock;
} __rte_cache_aligned;

/* A configured interface and the DPDK port behind it. */
struct iface {
	const struct config_iface *config;
	const struct route_table *routes; /* for what arrives here */
	enum link_type type;
	unsigned int index;
	uint16_t port_id;
	uint16_t queue_count; /* in each direction */
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	struct rte_ether_addr mac; /* Ethernet only */
	struct tx_queue_lock *tx_locks; /* one for each queue, if lcores have to share queues */

	/* The link as the monitor last saw it. Use the functions below. */
	bool up;
	uint16_t mtu;
	uint32_t link_version;
};

/* Each call makes the resolver update the neighbours' MTUs and announce the addresses. */
static inline void
iface_publish_link(struct iface *iface, bool up, uint16_t mtu)
{
	__atomic_store_n(&iface->mtu, mtu, __ATOMIC_RELAXED);
	/* Orders the store of the MTU before that of the state which makes lcores rely on it. */
	__atomic_store_n(&iface->up, up, __ATOMIC_RELEASE);
	/* Orders both stores before that of the version, which sends the resolver to read them. */
	__atomic_store_n(&iface->link_version, iface->link_version + 1, __ATOMIC_RELEASE);
}

static inline uint32_t
iface_link_version(const struct iface *iface)
{
	return __atomic_load_n(&iface->link_version, __ATOMIC_ACQUIRE);
}

static inline bool
iface_is_up(const struct iface *iface)
{
	return __atomic_load_n(&iface->up, __ATOMIC_ACQUIRE);
}

/* 0 on IPoIB until the link has been up. */
static inline uint16_t
iface_mtu(const struct iface *iface)
{
	return __atomic_load_n(&iface->mtu, __ATOMIC_RELAXED);
}

static inline union link_addr
iface_link_addr(const struct iface *iface)
{
	struct rte_pmd_ipoib_info info;
	union link_addr own = {0};

	if (iface->type == LINK_ETHERNET)
		own.mac = iface->mac;
	else if (rte_pmd_ipoib_info_get(iface->port_id, &info) == 0)
		own.ipoib = info.addr;
	return own;
}

/* The gateway's own address for talking to a neighbour: one in its subnet, if there is one. */
static inline rte_be32_t
iface_source_for(const struct iface *iface, const struct ip_addr *neighbor)
{
	const struct ip_prefix *subnet = config_iface_subnet(iface->config, neighbor);

	return (subnet != NULL ? subnet : &iface->config->addresses[0].prefix)->addr.v4;
}

#endif /* FWD_IFACE_H */
