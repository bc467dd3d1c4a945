/* SPDX-License-Identifier: BSD-3-Clause */

/* What must hold of any config that the gateway takes into use, and of its routing tables. */

#ifndef FUZZ_GATEWAY_TABLES_H
#define FUZZ_GATEWAY_TABLES_H

#include "tables/mirror.h"

void check_config(const struct config *config);
/* This takes milliseconds. */
void check_plan(const struct config *config, const struct mirror *mirror);

#endif /* FUZZ_GATEWAY_TABLES_H */
