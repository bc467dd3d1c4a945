/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Steady traffic between ports of the driver on one host's adapters, which are the nodes a, b and
 * c. A pair of ports for each framing and mode meets every fault at once.
 */

#ifndef FAULTS_RIG_H
#define FAULTS_RIG_H

#include "port.h"
#include "verbs_host.h"
#include "wait.h"

enum side {
	A,
	B,
	C,
	SIDES
};

enum kind {
	NATIVE_UD,
	NATIVE_RC,
	ETHERNET_UD,
	ETHERNET_RC,
	PORTABLE_UD,
	PORTABLE_RC,
	KINDS
};

struct end {
	uint16_t port;
	bool is_open;
	bool is_polled;
	enum side side;
	enum kind kind;
	struct rte_pmd_ipoib_addr group; /* which it alone has joined */
};

/* Numbered packets. In connected mode they are too long for UD. */
struct flow {
	struct end *from;
	struct end *to;
	bool runs;
	bool is_broadcast;
	rte_pmd_ipoib_peer_t peer;
	struct rte_ether_addr mac; /* the destination */
	struct rte_ether_addr source; /* that the latest frame arrived with */
	uint32_t sent;
	uint32_t received;
	uint32_t next; /* the number after the latest that arrived */
	double last_arrival;
	double resumed; /* after the latest loss or pause */
};

extern struct rte_mempool *pool;
extern struct end ends[SIDES][KINDS];
/* By sender, A or B. */
extern struct flow flows[2][KINDS];
extern struct verbs_host adapters[SIDES];
/* When a port of the adapters last had an event. */
extern double last_event;

/* It naps, since several rigs run side by side. */
#define pump_until(condition) wait_until(pump() && ((condition) || nap()))

double now(void);
int rig_set_up(void **state);
int rig_tear_down(void **state);
/* Stopped. */
struct end *end_create(enum side side, enum kind kind, const char *devargs);
struct end *end_open(enum side side, enum kind kind, const char *devargs);
/* In native framing, and at rest. */
struct flow *flow_open(struct end *from, struct end *to);
/* Opens all pairs between A and B, and returns once their flows run both ways. */
void pairs_open(const char *devargs);

/* Sends what is due and receives, and so keeps the traffic going. Returns true. */
bool pump(void);
/* Returns false. */
bool nap(void);
/* Both pump while they wait. */
void run(const char *command);
unsigned long status_number(const char *jq_filter);
/* Returns whether the port took the flow's next packet. */
bool flow_send(struct flow *flow);
void send_arp(struct end *from, const struct end *asked);
void set_flows(enum side from, bool run);
struct rte_pmd_ipoib_peer_info flow_peer(const struct flow *flow);

/* Waits until each running flow delivers packets that are sent from now on. */
void expect_traffic(void);
/* The same, and prints for each mode how long after `since` its last flow resumed. */
void expect_recovery(const char *what, double since, double limit);
/* Of the pairs' flows, once those on their way have arrived. */
uint32_t packets_lost(void);
/* Each pair sends broadcasts both ways until they arrive. */
void expect_broadcasts(void);

extern const struct CMUnitTest fabric_cases[], pressure_cases[];
extern const size_t fabric_case_count, pressure_case_count;
#define rig_test(test) cmocka_unit_test_setup_teardown(test, rig_set_up, rig_tear_down)

#endif /* FAULTS_RIG_H */
