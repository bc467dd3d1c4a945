/* SPDX-License-Identifier: BSD-3-Clause */

/* Where packets go. The script that writes the router's routes also writes this list. */

#ifndef BENCH_SCENARIO_H
#define BENCH_SCENARIO_H

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Side 0 is Ethernet. Side 1 is IPoIB for the gateway, and Ethernet for l3fwd. */
#define SIDES 2

struct destination {
	uint8_t address[16];
	uint16_t host; /* the neighbour that must get it, by the last two bytes of its address */
};

struct scenario {
	bool is_ipv6;
	unsigned int count[SIDES];
	struct destination *destinations[SIDES];
	/* This many of a side's first destinations lead to each of its hosts once. */
	unsigned int hosts[SIDES];
};

/* Reads lines of "SIDE ADDRESS HOST". */
void scenario_read(struct scenario *scenario, FILE *file);

#endif /* BENCH_SCENARIO_H */
