/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The port under test and a partner, on the two adapters of one node. The subject is set up in
 * steps, each of which may fail and be tried again.
 */

#ifndef TEST_PORTS_SUBJECT_H
#define TEST_PORTS_SUBJECT_H

#include "port.h"
#include "usage.h"
#include "wait.h"

#define QUEUES 2
#define ALL_QUEUES ((1U << QUEUES) - 1)

enum step {
	PROBE,
	CONFIGURE,
	RX_QUEUES,
	TX_QUEUES,
	START,
	DATAGRAMS, /* the link is up, and packets pass both ways */
	CONNECTED_MODE,
	CONNECTIONS, /* packets that only a connection can carry pass both ways */
	STEP_COUNT,
};

struct end {
	uint16_t port;
	struct rte_mempool *pool;
	rte_pmd_ipoib_peer_t peer; /* the other end */
};

extern struct end subject, partner;

/* Returns 0, or the error of the call that failed. */
int subject_take(enum step step);
void subject_bring_up(enum step last);

/* Removes both ports, however far they have come, and checks that they leave nothing. */
void subject_tear_down(void);

/* One burst each way on each of the end's queues. Returns the set of the other's that it heard. */
unsigned int end_run_bursts(const struct end *end, uint32_t length);

/* The longest packet that the step lets pass. */
uint32_t packet_length(enum step step);

int run_cases(const struct CMUnitTest *cases, size_t count);

#endif /* TEST_PORTS_SUBJECT_H */
