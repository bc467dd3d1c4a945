/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CHECK_DEVICE_H
#define FWD_CHECK_DEVICE_H

/*
 * Whether a device would open, found out without disturbing a port that has it. --check asks, and
 * so does a reload before it closes anything. All of this needs EAL.
 */

#include "check/finding.h"
#include "config/config.h"

/* Whether DPDK knows its name, and the machine has it. This opens nothing. */
struct finding device_look_for(const struct config_device *device, bool hugepages);

/* The same, and then opens a second one for a moment if its driver is one that allows that. */
struct finding device_try(const struct config_port *port, const struct config_device *device,
			  bool hugepages);

/* Whether an ethdev that was made from the device takes the port's MTU and queues. */
struct finding device_fits(const struct config_port *port, const struct config_device *device,
			   uint16_t id);

/* The first fault that device_look_for() finds among some ports, to explain why they did not open.
 */
struct finding device_explain(const struct config_port *const *ports, unsigned int count);

/* Whether EAL has the lcores that the port names. */
struct finding device_has_lcores(const struct config_port *port);

struct finding pci_look_for(const struct rte_pci_addr *addr, bool hugepages);

#endif /* FWD_CHECK_DEVICE_H */
