/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_PORTS_DEVICE_H
#define FWD_PORTS_DEVICE_H

/* The DPDK devices behind a port: one, or a bond and its members. */

#include "ports/port.h"

/*
 * Sets the port's ID and devices. A bond that `returns` after a loss makes do with the members that
 * are there. Logs the cause if it returns -1.
 */
int device_open(struct port *port, bool returns);

/* Undoes whatever device_open() has done, on a stopped port. */
void device_close(struct port *port);

/* The enum driver_trait flags that any of its devices has. */
unsigned int device_traits(const struct port *port);

/* Has each member of a started LACP bond receive the bond's frames. Leaves other ports alone. */
void device_share_bond_mac(const struct port *port);

/* These change a bond while its other members forward. The second logs the cause of a -1. */
void device_close_member(struct port *port, unsigned int member);
int device_reopen_member(struct port *port, unsigned int member);

/* As the bond last saw it. */
bool device_member_has_link(const struct port *port, const struct port_device *member);

/* Whether LACP lets a bond's member carry traffic. */
bool device_member_is_active(const struct port *port, unsigned int member);

/* Logs what could not be done, and returns -1. */
int port_failure(const struct port *port, const char *action, int error);

#endif /* FWD_PORTS_DEVICE_H */
