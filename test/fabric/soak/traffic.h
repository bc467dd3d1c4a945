/* SPDX-License-Identifier: BSD-3-Clause */
/* The lcores. Each serves one queue of every node, at a pace, and sleeps in between. */
#ifndef SOAK_TRAFFIC_H
#define SOAK_TRAFFIC_H

#include <stdbool.h>
#include <stdint.h>

void traffic_start(uint64_t seed);
void traffic_stop(void);

/* Returns once no lcore can be working on a node that is no longer polled. */
void traffic_await_lcores(void);

/* While this is on, all nodes send gratuitous ARP. They send none otherwise. */
void traffic_announce(bool on);

#endif /* SOAK_TRAFFIC_H */
