/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Packets that found a receive ring empty. Only the adapter sees them, and it counts them for all
 * queue pairs of a physical port together.
 */

#ifndef IPOIB_ADAPTER_DROPS_H
#define IPOIB_ADAPTER_DROPS_H

#include <infiniband/verbs.h>

struct ipoib_adapter_drops {
	char path[IBV_SYSFS_PATH_MAX + 64];
	/* The adapter's count, which has 32 bits, carried on past its wraps. */
	uint64_t first;
	uint64_t latest;
};

void ipoib_adapter_drops_init(struct ipoib_adapter_drops *drops, const struct ibv_device *device,
			      uint8_t port_number);
/* Since the above; always 0 on an adapter with no such counter. For any thread or process. */
uint64_t ipoib_adapter_drops_read(struct ipoib_adapter_drops *drops);

#endif /* IPOIB_ADAPTER_DROPS_H */
