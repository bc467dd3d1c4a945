/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_FENCE_H
#define FWD_HOST_FENCE_H

/*
 * Linux takes an address to be the whole machine's. So an ib0 on the same fabric would answer ARP
 * for a twin's addresses, and ask from them, and draw their traffic. The sysctls against that
 * would change the machine's other traffic too. These nftables rules name only the twins'
 * addresses, and vanish with the process.
 */

#include "config/config.h"
#include "host/netlink.h"

#define FENCE_MAX_SUBNETS 64

struct fence_subnet {
	uint32_t ifindex;
	rte_be32_t own;
	rte_be32_t host_mask;
};

struct fence_rules {
	unsigned int address_count;
	struct ip_addr addresses[CONFIG_MAX_IFACES * CONFIG_ADDRESS_SLOTS]; /* of the twins */
	unsigned int subnet_count;
	struct fence_subnet subnets[FENCE_MAX_SUBNETS]; /* of the kernel's other interfaces */
	/* Kernel interfaces under the gateway's ports, where packets would arrive a second time. */
	unsigned int cable_count;
	uint32_t cables[CONFIG_MAX_PORTS * CONFIG_MAX_MEMBERS];
};

/* A zeroed one has no rules. */
struct fence {
	struct mnl_socket *owner;
	struct fence_rules rules;
	int error; /* the last that was logged */
};

/* Takes each of the kernel's addresses. */
void fence_add_address(struct fence_rules *rules, uint32_t ifindex, bool is_twin,
		       const struct ip_prefix *address);

/* Replaces the rules in one step, if they differ. Logs a failure. */
void fence_set(struct fence *fence, const struct fence_rules *rules);
void fence_close(struct fence *fence);

/* Why this machine cannot have the rules, with the cure, or NULL. It changes nothing. */
const char *fence_fault(void);

#endif /* FWD_HOST_FENCE_H */
