/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_CONFIG_H
#define FWD_CONFIG_CONFIG_H

/* The config file, parsed and checked. Nothing here needs EAL or a device. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include "ip.h"

#define CONFIG_MAX_FILE_MIB 64
#define CONFIG_MAX_LINE 4096 /* without its comment */
#define CONFIG_MAX_EAL_WORDS 256
#define CONFIG_MAX_IFACES 32
#define CONFIG_MAX_NAME 15
#define CONFIG_MAX_ADDRESSES 16 /* of one interface */
#define CONFIG_MAX_ROUTES 250000
#define CONFIG_MAX_NEXT_HOPS 1024
#define CONFIG_MAX_ETHERNET_MTU 9216
#define CONFIG_MAX_HELD 1024 /* packets waiting for ARP, over all neighbours */

enum link_type {
	LINK_ETHERNET,
	LINK_IPOIB,
};

struct config_address {
	struct ip_prefix prefix;
	unsigned int line;
};

struct config_iface {
	char name[CONFIG_MAX_NAME + 1];
	char *device_name; /* the devargs up to their first comma */
	char *devargs; /* complete, as DPDK gets them */
	enum link_type type;
	uint32_t mtu; /* 0 if not set */
	unsigned int address_count;
	struct config_address addresses[CONFIG_MAX_ADDRESSES];
	unsigned int line;
	unsigned int device_line;
	unsigned int mtu_line;
};

struct config_next_hop {
	struct ip_addr via;
	unsigned int iface;
	unsigned int line; /* of its first route */
};

struct config_route {
	struct ip_prefix prefix;
	unsigned int next_hop;
	unsigned int line;
};

struct config_neighbors {
	uint32_t reachable_ms;
	uint32_t stale_ms;
	uint32_t probe_interval_ms;
	uint32_t probes;
	uint32_t hold_packets;
	uint32_t limit;
};

struct config {
	unsigned int eal_word_count;
	char *eal_words[CONFIG_MAX_EAL_WORDS];
	unsigned int iface_count;
	struct config_iface ifaces[CONFIG_MAX_IFACES];
	unsigned int next_hop_count;
	struct config_next_hop next_hops[CONFIG_MAX_NEXT_HOPS];
	unsigned int route_count;
	struct config_route *routes; /* sorted by prefix */
	struct config_neighbors neighbors;
	bool spin;
	uint32_t icmp_error_rate;
};

struct config_error {
	unsigned int line;
	char text[512];
};

/* Returns NULL at the first mistake, and describes it in *error. */
struct config *config_read(FILE *file, struct config_error *error);
void config_free(struct config *config);

/* An Ethernet interface's MTU, or the ceiling on an IPoIB one's. */
uint16_t config_iface_mtu(const struct config_iface *iface);

/* The interface's first address whose subnet has addr as a host, or NULL. */
const struct ip_prefix *config_iface_subnet(const struct config_iface *iface,
					    const struct ip_addr *addr);
bool config_iface_has_address(const struct config_iface *iface, const struct ip_addr *addr);

#endif /* FWD_CONFIG_CONFIG_H */
