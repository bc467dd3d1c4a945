/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_PROBE_H
#define FWD_PORTS_PROBE_H

/* Finding or making one DPDK device, and giving it back. */

#include "ports/port.h"

/* The first ethdev that has been made from a device, or RTE_MAX_ETHPORTS. */
uint16_t probe_find_ethdev(const char *device_name);

/* Logs the cause if it returns -1. Either way, probe_undo() undoes it. */
int probe_device(struct port *port, const struct config_device *config, struct port_device *device);

/* For a stopped device, or one that is absent. Leaves it absent. */
void probe_undo(const struct port *port, const struct config_device *config,
		struct port_device *device);

#endif /* FWD_PORTS_PROBE_H */
