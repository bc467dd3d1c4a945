/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * Which MAC made which DHCP request, since on InfiniBand the reply does not say. An entry is one
 * word, so any lcore may write or read it. If two transactions meet in one entry, the client that
 * loses its reply asks again.
 */

#ifndef IPOIB_DHCP_CLIENTS_H
#define IPOIB_DHCP_CLIENTS_H

#include "wire/bytes.h"
#include "wire/dhcp.h"

/* The entry's place and its 16-bit tag hold 26 of the transaction ID's 32 bits. */
#define IPOIB_DHCP_CLIENTS 1024

struct ipoib_dhcp_clients {
	uint64_t entries[IPOIB_DHCP_CLIENTS];
};

static inline uint64_t
ipoib_dhcp_tag(uint32_t xid)
{
	return (uint16_t)(xid >> 10 ^ xid >> 26);
}

static inline void
ipoib_dhcp_clients_remember(struct ipoib_dhcp_clients *clients,
			    const struct ipoib_dhcp_client *client)
{
	__atomic_store_n(&clients->entries[client->xid % IPOIB_DHCP_CLIENTS],
			 ipoib_dhcp_tag(client->xid) << 48 |
				 ipoib_get_be(client->mac.addr_bytes, RTE_ETHER_ADDR_LEN),
			 __ATOMIC_RELAXED);
}

static inline bool
ipoib_dhcp_clients_find(const struct ipoib_dhcp_clients *clients, uint32_t xid,
			struct rte_ether_addr *mac)
{
	const uint64_t entry =
		__atomic_load_n(&clients->entries[xid % IPOIB_DHCP_CLIENTS], __ATOMIC_RELAXED);

	ipoib_put_be(mac->addr_bytes, RTE_ETHER_ADDR_LEN, entry);
	return entry != 0 && entry >> 48 == ipoib_dhcp_tag(xid);
}

#endif /* IPOIB_DHCP_CLIENTS_H */
