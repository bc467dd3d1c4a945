/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_REATTACH_H
#define FWD_CONTROL_REATTACH_H

/* Closes the ports and bond members whose device is lost, and opens them when it is back. */

#include <rte_dev.h>
#include <rte_mempool.h>

#include "gateway.h"

/* What a closed port must get back, beyond its config. */
struct lost_port {
	char name[RTE_DEV_NAME_MAX_LEN]; /* of its device; empty in a free slot */
	char pool_name[RTE_MEMPOOL_NAMESIZE];
	uint64_t guid; /* 0 if it had none */
	bool mode_was_switched;
	enum rte_pmd_ipoib_mode mode;
};

/* A zeroed one has nothing to do. */
struct reattach {
	uint64_t due;
	unsigned int pause_ms;
	uint32_t last_complaint; /* a hash of what the last attempt had to say */
	struct lost_port lost[CONFIG_MAX_PORTS];
};

/* For the control thread, several times a second. */
void reattach_poll(struct reattach *reattach, struct gateway *gateway);

#endif /* FWD_CONTROL_REATTACH_H */
