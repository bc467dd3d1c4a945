/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_DEVICE_H
#define FWD_PORTS_DEVICE_H

/* Finding or making the DPDK devices behind a port. */

#include "ports/port.h"

/* Sets the port's ID and members. Logs the cause if it returns -1. */
int device_open(struct port *port);

/* Undoes whatever device_open() has done, on a stopped port. */
void device_close(struct port *port);

/* Whether LACP lets a bond's member carry traffic. */
bool device_member_is_active(const struct port *port, unsigned int member);

/* Logs what could not be done, and returns -1. */
int port_failure(const struct port *port, const char *action, int error);

#endif /* FWD_PORTS_DEVICE_H */
