/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORT_H
#define FWD_PORT_H

/* The DPDK ports behind the interfaces. */

#include "gateway.h"

/*
 * Probes, configures and starts every port, and makes the mbuf pool. Logs the cause if it returns
 * -1. Either way, ports_close() undoes it.
 */
int ports_start(struct gateway *gateway);

/* Closes the ports and frees the pool. Returns how many mbufs had not come back to it. */
unsigned int ports_close(struct gateway *gateway);

#endif /* FWD_PORT_H */
