/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_SIZING_H
#define FWD_SIZING_H

/* How much of DPDK's memory a config takes. None of this needs EAL. */

#include "config/config.h"

struct sizing {
	unsigned long mib; /* for everything */
	int sockets[CONFIG_MAX_PORTS]; /* each port's NUMA node, or SOCKET_ID_ANY */
	unsigned long port_mib[CONFIG_MAX_PORTS]; /* the part that is best on that node */
};

struct sizing sizing_of(const struct config *config, unsigned int lcores, bool hugepages);

#endif /* FWD_SIZING_H */
