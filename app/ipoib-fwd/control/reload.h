/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_RELOAD_H
#define FWD_CONTROL_RELOAD_H

#include "gateway.h"

/*
 * Takes over a config and makes it the gateway's, while traffic flows. Only a port whose own
 * settings change is closed and opened again. With -1 the cause is logged and the former config is
 * in force.
 */
int reload_apply(struct gateway *gateway, struct config *config);

/* Has the lcores use each open port that is not marked. Logs the cause if it returns -1. */
int reload_ports(struct gateway *gateway, const bool *left_out);

/* Brings what the mirror holds now into use. Logs the cause if it returns -1. */
int reload_mirror(struct gateway *gateway);

#endif /* FWD_CONTROL_RELOAD_H */
