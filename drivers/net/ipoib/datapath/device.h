/* SPDX-License-Identifier: BSD-3-Clause */

/* What a port's queues are made with, and what its adapter can do. */

#ifndef IPOIB_DEVICE_H
#define IPOIB_DEVICE_H

#include "shared/memory_keys.h"
#include "shared/tables.h"

/* What real adapters take, and so the most that is ever used. */
#define IPOIB_MAX_SEND_SEGMENTS 30u
#define IPOIB_MAX_SRQ_SEGMENTS 31u
/* What fits a UD WQE of two basic blocks. */
#define IPOIB_MAX_INLINE 60u

enum ipoib_choice {
	IPOIB_AUTO,
	IPOIB_ON,
	IPOIB_OFF,
};

/* What the devargs ask for. */
struct ipoib_device_options {
	enum ipoib_choice direct;
	enum ipoib_choice compact_av;
	uint8_t inline_limit;
};

struct ipoib_device {
	const char *name;
	struct ipoib_tables *tables;
	const struct ipoib_memory_keys *memory;
	int socket;

	struct ibv_pd *domain; /* for the queues */
	bool direct; /* the rings are an mlx5 adapter's own */
	bool compact_av;
	uint8_t inline_limit;
	uint32_t send_segments;
	uint32_t srq_segments; /* 0 if it cannot do connected mode */
	char firmware[64];
	struct rte_pmd_ipoib_mbuf_layout layout;
};

/* Fills in the rest, given the first four members. Logs a failure. */
int ipoib_device_describe(struct ipoib_device *device, const struct ipoib_device_options *options);
/* Once its queues are gone. */
void ipoib_device_fini(struct ipoib_device *device);

#endif /* IPOIB_DEVICE_H */
