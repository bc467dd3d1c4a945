/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A DHCP client's messages in their two forms. On InfiniBand (RFC 4390) the hardware address is
 * empty, so the server needs a client identifier to tell clients apart, and must broadcast.
 */

#ifndef IPOIB_WIRE_DHCP_H
#define IPOIB_WIRE_DHCP_H

#include <rte_udp.h>

#include "wire/ip.h"

#define IPOIB_DHCP_SERVER_PORT 67
#define IPOIB_DHCP_CLIENT_PORT 68
/* In a packet with no IP options. Clients and servers send none. */
#define IPOIB_UDP_DST_PORT_AT (IPOIB_IPV4_LEN + offsetof(struct rte_udp_hdr, dst_port))
/* The most that a request grows by. */
#define IPOIB_DHCP_GROWTH 20

struct ipoib_dhcp_client {
	uint32_t xid;
	struct rte_ether_addr mac;
};

/*
 * Turns an IPv4 packet with an Ethernet client's own request into InfiniBand's form, in place.
 * Returns the new length, or 0 for any other packet, which it leaves alone. Relayed requests are
 * such others. The buffer must have room for IPOIB_DHCP_GROWTH more bytes.
 */
size_t ipoib_dhcp_request_from_ether(uint8_t *packet, size_t len, uint64_t port_guid,
				     struct ipoib_dhcp_client *client);
/* Whether the packet is a server's reply to an InfiniBand client, and to which transaction. */
bool ipoib_dhcp_is_reply(const uint8_t *packet, size_t len, uint32_t *xid);
/* Turns such a reply into what the client at this MAC expects, in place. */
void ipoib_dhcp_reply_to_ether(uint8_t *packet, uint64_t port_guid,
			       const struct rte_ether_addr *mac);

#endif /* IPOIB_WIRE_DHCP_H */
