/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_HEALTH_H
#define FWD_PORTS_HEALTH_H

/* Finds the devices that were reset or removed, whether or not their driver says so. */

#include "ports/port.h"

/* Starts to listen for a device's events. */
void health_watch(const struct port_device *device);

/* Sets the fault of each of a port's devices that must be closed. For the control thread. */
void health_check(struct port *port, uint64_t now);

#endif /* FWD_PORTS_HEALTH_H */
