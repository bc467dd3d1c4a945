/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_CHECK_H
#define FWD_CONFIG_CHECK_H

#include "config/config.h"

/*
 * Finds the mistakes that no single line shows. On the way it sorts the routes and gives each next
 * hop its interface. Returns 0 or -EINVAL.
 */
int config_check(struct config *config, struct config_error *error);

#endif /* FWD_CONFIG_CHECK_H */
