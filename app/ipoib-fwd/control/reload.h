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

/*
 * Has the lcores use what the mirror holds now, and each open port that is not marked. `left_out`
 * may be NULL. Logs the cause if it returns -1.
 */
int reload_plan(struct gateway *gateway, const bool *left_out);

#endif /* FWD_CONTROL_RELOAD_H */
