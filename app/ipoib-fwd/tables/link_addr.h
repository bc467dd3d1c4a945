/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_LINK_ADDR_H
#define FWD_TABLES_LINK_ADDR_H

#include <stdbool.h>
#include <string.h>

#include <rte_ether.h>
#include <rte_pmd_ipoib.h>

#include "config/config.h"

/* Bytes past a MAC are zero, so that addresses of either kind compare as bytes. */
union link_addr {
	struct rte_pmd_ipoib_addr ipoib;
	struct rte_ether_addr mac;
	uint8_t bytes[sizeof(struct rte_pmd_ipoib_addr)];
};

struct link_text {
	char text[RTE_PMD_IPOIB_ADDR_FMT_SIZE];
};

/* As `ip link` prints it. */
static inline struct link_text
link_addr_text(enum link_type type, const union link_addr *link)
{
	struct link_text out;

	if (type == LINK_IPOIB)
		rte_pmd_ipoib_addr_format(out.text, &link->ipoib);
	else
		snprintf(out.text, sizeof(out.text), "%02x:%02x:%02x:%02x:%02x:%02x",
			 RTE_ETHER_ADDR_BYTES(&link->mac));
	return out;
}

static inline bool
link_addr_equal(const union link_addr *a, const union link_addr *b)
{
	return memcmp(a->bytes, b->bytes, sizeof(a->bytes)) == 0;
}

/* The GUID or the MAC, which stays when a host gets another QPN or mode. 0 for no address. */
static inline uint64_t
link_addr_port(const union link_addr *link)
{
	uint64_t guid, mac;

	memcpy(&guid, link->ipoib.gid + sizeof(link->ipoib.gid) - sizeof(guid), sizeof(guid));
	memcpy(&mac, link->bytes, sizeof(mac));
	return guid != 0 ? guid : mac;
}

#endif /* FWD_TABLES_LINK_ADDR_H */
