/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_RELOAD_H
#define FWD_CONTROL_RELOAD_H

#include "gateway.h"

/* Finds what can be found against a config with nothing changed. Logs the cause of a -1. */
int reload_check(struct gateway *gateway, const struct config *config);

/*
 * Takes over a config that has passed that check, and makes it the gateway's while traffic flows.
 * Only a port whose own settings change is closed and opened again. With -1 the cause is logged and
 * the former config is in force.
 */
int reload_apply(struct gateway *gateway, struct config *config);

/*
 * False while an interface that was up before the last reload may still be coming up, which is for
 * a few seconds at most. It then logs those that are down. It never waits.
 */
bool reload_settle(struct gateway *gateway);

/* What an interface lacks, if the last reload took it down. Otherwise NULL. */
const char *reload_down_reason(const struct gateway *gateway, const struct iface *iface);

/*
 * Has the lcores use what the mirror holds now, and each open port that is not marked. `left_out`
 * may be NULL. Logs the cause if it returns -1.
 */
int reload_plan(struct gateway *gateway, const bool *left_out);

#endif /* FWD_CONTROL_RELOAD_H */
