/* SPDX-License-Identifier: BSD-3-Clause */

#include "wire/dhcp.h"

#include <string.h>

#define OPTION_PAD 0
#define OPTION_SERVER_ID 54
#define OPTION_END 255

rte_be32_t
dhcp_server_id(const struct dhcp_header *message, size_t size)
{
	static const uint8_t cookie[] = {99, 130, 83, 99};
	const uint8_t *bytes = (const uint8_t *)message;
	size_t at = sizeof(*message) + sizeof(cookie);
	rte_be32_t id = 0;

	if (size < at || memcmp(message + 1, cookie, sizeof(cookie)) != 0)
		return 0;
	while (at + 2 + sizeof(id) <= size && bytes[at] != OPTION_END) {
		if (bytes[at] == OPTION_SERVER_ID && bytes[at + 1] == sizeof(id)) {
			memcpy(&id, bytes + at + 2, sizeof(id));
			break;
		}
		at += bytes[at] == OPTION_PAD ? 1 : 2 + bytes[at + 1];
	}
	return id;
}
