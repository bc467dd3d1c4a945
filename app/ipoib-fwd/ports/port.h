/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_PORT_H
#define FWD_PORTS_PORT_H

/* A DPDK port. It outlives the plans that use it. */

#include <limits.h>
#include <pthread.h>

#include <rte_pci.h>
#include <rte_spinlock.h>

#include "config/config.h"
#include "tables/link_addr.h"

struct capture;
struct gateway;
struct rte_device;

/* For an idle lcore: no port limits its sleep. */
#define PORT_SLEEP_UNLIMITED UINT32_MAX

struct tx_queue_lock {
	rte_spinlock_t lock;
} __rte_cache_aligned;

/* What the monitor last saw of a link. */
struct link_report {
	bool up;
	const char *state; /* "up", or what the link lacks */
	uint16_t mtu;
	struct link_text address;
};

/* The ethdev behind a port, or a member of its bond. */
struct port_device {
	uint16_t id; /* RTE_MAX_ETHPORTS while it is absent */
	struct rte_device *handle;
	unsigned int traits; /* enum driver_trait */
	unsigned int if_index; /* of its kernel interface, or 0 */
	bool has_link_interrupt;
	bool is_pci;
	struct rte_pci_addr pci;
	bool filters_vlans;
	uint8_t vlans[(RTE_ETHER_MAX_VLAN_ID + 1) / CHAR_BIT]; /* a bit for each in that filter */

	/* As of the last check of its health. */
	const char *fault; /* what happened to it, or NULL if it works */
	uint64_t offered;
	uint64_t moved;
	unsigned int stalls;
};

struct port {
	/* These stay as they are while the port is open. */
	struct gateway *gateway;
	unsigned int index;
	bool is_open;
	bool is_started;
	enum link_type type;
	uint16_t id;
	uint16_t rx_queues;
	uint16_t tx_queues;
	uint16_t rx_descriptors;
	uint16_t tx_descriptors;
	bool is_bond; /* which must be polled both ways even when idle, for LACP */
	bool takes_chains;
	bool has_interrupts;
	struct rte_ether_addr mac; /* Ethernet only */
	struct rte_mempool *pool;
	struct tx_queue_lock *tx_locks; /* one for each queue, if lcores have to share queues */

	/* The control thread writes these and lcores read them. Use the functions below. */
	bool up;
	uint16_t mtu;
	uint32_t link_version;
	struct capture *capture;
	uint32_t longest_sleep_us; /* that its rings outlast */

	/* By worker, and each one's own. Some drivers offer interrupts that never come. */
	bool has_woken[RTE_MAX_LCORE];

	uint8_t rx_workers[CONFIG_MAX_QUEUES]; /* who polls each queue; fixed too */

	/*
	 * Held while the driver of a port in use is asked anything. One that two threads ask at
	 * once may mix up its answers, as vmxnet3 does, and a link would then seem to be down.
	 */
	pthread_mutex_t driver_lock;

	/* The control thread's own. */
	const struct config_port *config;
	unsigned int member_count;
	struct port_device devices[CONFIG_MAX_MEMBERS];
	uint64_t health_due;
	struct link_report link;
	uint8_t first_mode; /* enum rte_pmd_ipoib_mode, as it was when the port started */
};

/*
 * Probes, configures and starts ports, with mbufs for them. Gives all of them or, with -1 and the
 * cause logged, none. No lcore uses them until a plan does.
 */
int ports_open(struct gateway *gateway, const struct config_port *const *configs,
	       unsigned int count);

/*
 * The same for a port whose device was lost. It gets the pool of that name again, if that is left,
 * since there may be no memory for another. NULL if it cannot be opened.
 */
struct port *port_reopen(struct gateway *gateway, const struct config_port *config,
			 const char *pool_name);

/* For a port that no plan uses any more. */
void port_close(struct port *port);

/* The open port that serves this config, or NULL. */
struct port *port_find(struct gateway *gateway, const struct config_port *config);

static inline unsigned int
port_device_count(const struct port *port)
{
	return RTE_MAX(port->member_count, 1u);
}

static inline bool
port_has_device(const struct port *port, unsigned int index)
{
	return port->devices[index].id != RTE_MAX_ETHPORTS;
}

/* Each call makes the resolver update the neighbours' MTUs and announce the addresses. */
static inline void
port_publish_link(struct port *port, bool up, uint16_t mtu)
{
	__atomic_store_n(&port->mtu, mtu, __ATOMIC_RELAXED);
	/* Orders the store of the MTU before that of the state which makes lcores rely on it. */
	__atomic_store_n(&port->up, up, __ATOMIC_RELEASE);
	/* Orders both stores before that of the version, which sends the resolver to read them. */
	__atomic_store_n(&port->link_version, port->link_version + 1, __ATOMIC_RELEASE);
}

static inline uint32_t
port_link_version(const struct port *port)
{
	return __atomic_load_n(&port->link_version, __ATOMIC_ACQUIRE);
}

static inline bool
port_is_up(const struct port *port)
{
	return __atomic_load_n(&port->up, __ATOMIC_ACQUIRE);
}

/* 0 on IPoIB until the link has been up. */
static inline uint16_t
port_mtu(const struct port *port)
{
	return __atomic_load_n(&port->mtu, __ATOMIC_RELAXED);
}

/* NULL unless packets are being captured. Valid until the lcore's next quiescent state. */
static inline struct capture *
port_capture(const struct port *port)
{
	return __atomic_load_n(&port->capture, __ATOMIC_ACQUIRE);
}

/* Fills *info and gives it for IPoIB; gives NULL for Ethernet. For any thread. */
static inline const struct rte_pmd_ipoib_info *
port_ipoib_info(const struct port *port, struct rte_pmd_ipoib_info *info)
{
	*info = (struct rte_pmd_ipoib_info){.link_state = RTE_PMD_IPOIB_LINK_DEVICE_ERROR};
	if (port->type != LINK_IPOIB)
		return NULL;
	rte_pmd_ipoib_info_get(port->id, info);
	return info;
}

/* The link address to tell one host, which names its receive queue, or else everybody. */
static inline union link_addr
port_link_addr(const struct port *port, const union link_addr *host)
{
	struct rte_pmd_ipoib_info info;
	union link_addr own = {0};

	if (port_ipoib_info(port, &info) == NULL)
		own.mac = port->mac;
	else if (host == NULL ||
		 rte_pmd_ipoib_addr_for_peer(port->id, &host->ipoib, &own.ipoib) < 0)
		own.ipoib = info.addr;
	return own;
}

/* Whether hosts are told different link addresses. */
static inline bool
port_spreads_peers(const struct port *port)
{
	return port->type == LINK_IPOIB && port->rx_queues > 1;
}

#endif /* FWD_PORTS_PORT_H */
