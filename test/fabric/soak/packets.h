/* SPDX-License-Identifier: BSD-3-Clause */
/* The soak's IPv4 packets. Every byte follows from a stamp, so the receiver can check them all. */
#ifndef SOAK_PACKETS_H
#define SOAK_PACKETS_H

#include <rte_ip.h>

#include "node.h"

enum flow_kind {
	UNICAST,
	LONG_UNICAST, /* which only a connection carries */
	BROADCAST,
	MULTICAST,
	FLOW_KINDS,
};

struct flow {
	uint8_t kind;
	uint8_t from;
	uint8_t queue;
	uint8_t to; /* of no meaning to a group */
};

static inline bool
flow_is_unicast(struct flow flow)
{
	return flow.kind < BROADCAST;
}

static inline rte_be32_t
ip_of_node(unsigned int index)
{
	return rte_cpu_to_be_32(RTE_IPV4(192u, 0, 2, 1) + index);
}

void packets_init(void);

/* Writes the flow's next packet, of up to CONNECTED_MTU bytes, and returns its length. */
uint32_t packet_write(struct flow flow, uint8_t *bytes);
/* Notes an arrival, or else reports it as damaged, repeated or meant for another node. */
void packet_check(const struct node *receiver, const uint8_t *bytes, uint32_t len);
void packet_report(const struct node *receiver, const char *fault);

/* From now on a flow is silent until a packet arrives that has yet to be written. */
void flows_mark(void);
/* Returns how many flows of this kind are silent, and with `list` names them. */
unsigned int flows_silent(enum flow_kind kind, bool list);

uint64_t packets_intact(void);
uint64_t packets_reported(void);

#endif /* SOAK_PACKETS_H */
