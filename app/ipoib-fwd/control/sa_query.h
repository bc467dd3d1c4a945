/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_SA_QUERY_H
#define FWD_CONTROL_SA_QUERY_H

/* A question to the subnet administrator, for telling why a host cannot be reached. */

#include <rte_pmd_ipoib.h>

#define PKEY_FULL_MEMBER 0x8000
#define QUERY_PATIENCE_MS 500

enum sa_verdict {
	PATH_FOUND,
	PATH_IN_OTHER_PARTITION, /* there is a path, but not in the port's partition */
	PATH_NONE,
	PATH_NO_ANSWER,
};

/* Blocks for up to twice the patience. */
enum sa_verdict sa_query_path(const struct rte_pmd_ipoib_info *port, const uint8_t gid[16]);

#endif /* FWD_CONTROL_SA_QUERY_H */
