/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_WIRE_DHCP_H
#define FWD_WIRE_DHCP_H

/* The fixed part of a DHCP message (RFC 2131), and the one option that the relay reads. */

#include <stddef.h>

#include <rte_byteorder.h>

#define DHCP_SERVER_PORT 67
#define DHCP_CLIENT_PORT 68
#define DHCP_OP_REQUEST 1
#define DHCP_OP_REPLY 2
#define DHCP_FLAG_BROADCAST 0x8000

struct dhcp_header {
	uint8_t op;
	uint8_t hardware_type;
	uint8_t hardware_length;
	uint8_t hops;
	rte_be32_t transaction;
	rte_be16_t seconds;
	rte_be16_t flags;
	rte_be32_t client_ip;
	rte_be32_t your_ip;
	rte_be32_t server_ip;
	rte_be32_t relay_ip;
	uint8_t client_hardware[16];
	uint8_t server_name[64];
	uint8_t boot_file[128];
} __attribute__((packed));

/* The server's identifier (option 54) in a message of this size, or 0 if it has none. */
rte_be32_t dhcp_server_id(const struct dhcp_header *message, size_t size);

#endif /* FWD_WIRE_DHCP_H */
