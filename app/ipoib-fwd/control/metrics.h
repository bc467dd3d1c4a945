/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_METRICS_H
#define FWD_CONTROL_METRICS_H

/* Prometheus metrics, over as much HTTP as a scraper needs. */

#include "control/server.h"

extern const struct protocol metrics_protocol;

/*
 * Closes the server's listener, and opens another unless the port is 0. With -1 the cause is
 * logged, and is in errno.
 */
int metrics_listen(struct server *server, const struct config_metrics *config);

#endif /* FWD_CONTROL_METRICS_H */
