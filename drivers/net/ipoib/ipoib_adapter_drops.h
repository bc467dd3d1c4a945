/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packets that found a receive ring empty. Only the adapter sees them, and it counts them for all
 * queue pairs of a physical port together.
 */

#ifndef IPOIB_ADAPTER_DROPS_H
#define IPOIB_ADAPTER_DROPS_H

#include <infiniband/verbs.h>

#include <rte_spinlock.h>

struct ipoib_adapter_drops {
	char path[IBV_SYSFS_PATH_MAX + 64];
	rte_spinlock_t lock;
	uint32_t latest; /* the adapter's count, which wraps */
	uint64_t total;
};

void ipoib_adapter_drops_init(struct ipoib_adapter_drops *drops, const struct ibv_device *device,
			      uint8_t port_number);
/* Since the above; always 0 on an adapter with no such counter. For any thread or process. */
uint64_t ipoib_adapter_drops_read(struct ipoib_adapter_drops *drops);

#endif /* IPOIB_ADAPTER_DROPS_H */
