/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_CHECK_H
#define FWD_CONFIG_CHECK_H

/* The mistakes that no single line shows. Each returns 0 or -EINVAL. */

#include "config/config.h"

/* On the way it lists the ports, and gives IPv6 interfaces their link-local address. */
int config_check_ifaces(struct config *config, struct config_error *error);

/* On the way it sorts the routes, and gives each next hop its interface. */
int config_check_routes(struct config *config, struct config_error *error);

/* On the way it gives each source its subnet's length. */
int config_check_arp_sources(struct config *config, struct config_error *error);

#endif /* FWD_CONFIG_CHECK_H */
