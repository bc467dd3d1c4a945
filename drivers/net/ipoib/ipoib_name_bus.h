/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A bus with no devices. It exists so that EAL accepts RDMA device names in -a and -b, and keeps
 * them for the driver to read.
 */

#ifndef IPOIB_NAME_BUS_H
#define IPOIB_NAME_BUS_H

#include "control/discovery.h"

/* Refuses options that this bus would otherwise ignore. Logs under `name`. */
int ipoib_name_bus_check(const char *name);
/* Whether -a names any RDMA device, as opposed to PCI addresses or nothing. */
bool ipoib_name_bus_has_allow_list(void);
/* By name or by PCI address. */
bool ipoib_eal_allows(const struct ipoib_rdma_port *port);
bool ipoib_eal_blocks(const struct ipoib_rdma_port *port);

#endif /* IPOIB_NAME_BUS_H */
