/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_CONFIG_H
#define FWD_CONFIG_CONFIG_H

/* The config file, parsed and checked. Nothing here needs EAL or a device. */

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

#include <rte_pci.h>

#include "config/intern.h"
#include "ip.h"

#define CONFIG_MAX_FILE_MIB 64
#define CONFIG_MAX_LINE 4096 /* without its comment */
#define CONFIG_MAX_EAL_WORDS 256
#define CONFIG_MAX_PORTS 32
#define CONFIG_MAX_MEMBERS 8 /* of one bond */
#define CONFIG_MAX_QUEUES 128 /* of one port */
#define CONFIG_MAX_IFACES 128
#define CONFIG_MAX_TABLES 64
#define CONFIG_MAX_NAME 15
#define CONFIG_MAX_ADDRESSES 16 /* of one interface */
#define CONFIG_ADDRESS_SLOTS                                                \
	(CONFIG_MAX_ADDRESSES + 1) /* with the link-local one that is added \
				    */
#define CONFIG_MAX_DHCP_SERVERS 4
#define CONFIG_MAX_ROUTES 1000000
#define CONFIG_MAX_NEXT_HOPS 65536
#define CONFIG_MAX_ROUTE_HOPS 16
#define CONFIG_MAX_HOP_SETS 131072
#define CONFIG_MAX_ETHERNET_MTU 9216
#define CONFIG_MAX_HELD 1024 /* mbufs waiting for their neighbour, over all neighbours */
#define CONFIG_MAIN_TABLE 0
#define CONFIG_MIRRORED 0 /* the line of an address or a route that is in no file */

enum link_type {
	LINK_ETHERNET,
	LINK_IPOIB,
};

struct config_name {
	char text[CONFIG_MAX_NAME + 1];
};

struct config_address {
	struct ip_prefix prefix;
	unsigned int line; /* CONFIG_MIRRORED if it is the kernel's */
};

struct config_device {
	char *name; /* the devargs up to their first comma */
	char *devargs; /* complete, as DPDK gets them */
	char *settings; /* its arguments in one spelling, for comparing */
	bool is_connected; /* net_ipoib with mode=connected */
	unsigned int line;
};

/* A DPDK port. VLAN interfaces share one. */
struct config_port {
	struct config_device device;
	enum link_type type;
	unsigned int member_count;
	struct config_device members[CONFIG_MAX_MEMBERS];
	uint32_t queues; /* 0 if not set */
	uint32_t rx_descriptors; /* of each receive queue; 0 if not set */
	bool no_interrupts;
	bool has_arp_sources; /* on IPoIB: one for each IPv4 subnet, and at least one */
	unsigned int lcore_count;
	uint16_t lcores[CONFIG_MAX_QUEUES];
	uint32_t mtu; /* the largest of its interfaces'; 0 on IPoIB if that is not set */
	const char *iface_name; /* its first interface's, for messages */
	unsigned int line;
	unsigned int mtu_line;
	unsigned int lcores_line;
};

/* What becomes of traffic between two hosts on one interface. */
enum config_relay {
	RELAY_AUTO, /* as routed, but not between two limited members of a partition */
	RELAY_ROUTED, /* it is forwarded if the sender routes it through the gateway */
	RELAY_NO,
	RELAY_YES, /* the gateway also answers ARP for them */
};

/* Which source addresses an interface accepts. */
enum config_source_check {
	SOURCE_CHECK_AUTO, /* strict on IPoIB; on Ethernet, any but those of IPoIB subnets */
	SOURCE_CHECK_STRICT, /* those that are routed back through it */
	SOURCE_CHECK_LOOSE, /* those that have a route */
	SOURCE_CHECK_NO,
};

struct config_iface {
	struct config_name name;
	struct config_port written; /* what this section says of the port */
	unsigned int port;
	unsigned int table;
	uint32_t vlan; /* 0 if untagged */
	uint32_t mtu; /* 0 if not set */
	bool proxy_arp;
	enum config_relay relay;
	enum config_source_check source_check;
	struct config_name twin; /* its host interface; empty if it has none */
	unsigned int address_count;
	struct config_address addresses[CONFIG_ADDRESS_SLOTS];
	unsigned int arp_source_count;
	struct config_address arp_sources[CONFIG_MAX_ADDRESSES]; /* with their subnets' lengths */
	unsigned int dhcp_server_count;
	struct config_address dhcp_servers[CONFIG_MAX_DHCP_SERVERS];
	unsigned int line;
	unsigned int mtu_line;
	unsigned int vlan_line;
	unsigned int twin_line;
};

struct config_table {
	struct config_name name;
	unsigned int line;
};

struct config_next_hop {
	struct ip_addr via;
	uint32_t table;
	struct config_name dev; /* in lower case; empty if not given */
	/* What follows is no part of its identity. */
	unsigned int iface;
	unsigned int line; /* of its first route */
};

/* How a route with no next hop refuses its packets. */
enum config_refusal {
	REFUSAL_UNREACHABLE,
	REFUSAL_BLACKHOLE,
	REFUSAL_PROHIBIT,
};

/* The next hops of a route. Routes that have the same ones share this. */
struct config_hop_set {
	uint16_t count; /* 0 in a mirrored route that refuses its packets */
	uint16_t refusal; /* enum config_refusal, if count is 0 */
	uint16_t hops[CONFIG_MAX_ROUTE_HOPS];
	uint8_t weights[CONFIG_MAX_ROUTE_HOPS]; /* less one, as in the kernel; all 0 if equal */
};

struct config_route {
	struct ip_prefix prefix;
	unsigned int table;
	unsigned int hop_set;
	unsigned int line;
};

struct config_neighbors {
	uint32_t reachable_ms;
	uint32_t stale_ms;
	uint32_t probe_interval_ms;
	uint32_t probes;
	uint32_t hold_packets;
	uint32_t limit;
	uint32_t solicit_rate;
};

struct config_metrics {
	struct ip_addr addr;
	uint32_t port; /* 0 if they are off */
	unsigned int line;
};

/* Packets a second to the kernel, from each interface and lcore. */
struct config_host {
	uint32_t rate;
	uint32_t routing_rate;
};

struct config {
	unsigned int eal_word_count;
	char *eal_words[CONFIG_MAX_EAL_WORDS];
	unsigned int eal_lines[CONFIG_MAX_EAL_WORDS];
	unsigned int port_count;
	struct config_port ports[CONFIG_MAX_PORTS]; /* their strings belong to the interfaces */
	unsigned int iface_count;
	struct config_iface ifaces[CONFIG_MAX_IFACES];
	unsigned int table_count;
	struct config_table tables[CONFIG_MAX_TABLES];
	unsigned int next_hop_count;
	struct config_next_hop *next_hops;
	unsigned int hop_set_count;
	struct config_hop_set *hop_sets;
	unsigned int route_count;
	struct config_route *routes; /* sorted by table and prefix */
	struct config_neighbors neighbors;
	struct config_metrics metrics;
	struct config_host host;
	bool spin;
	uint32_t longest_sleep_ms;
	uint32_t icmp_error_rate;
	uint32_t mss_ceiling; /* 0 if TCP's MSS is left alone */
};

struct config_error {
	unsigned int line;
	char text[1024];
};

/* Returns NULL at the first mistake, and describes it in *error. */
struct config *config_read(FILE *file, struct config_error *error);
/* The same for a path. After a mistake, the error's text names the file and the line. */
struct config *config_load(const char *path, struct config_error *error);
void config_free(struct config *config);

/* Empty sets in which to gather next hops, and the call that ends them and keeps their items. */
struct intern config_next_hop_intern(void);
struct intern config_hop_set_intern(void);
void config_take_hops(struct config *config, struct intern *next_hops, struct intern *hop_sets);

static inline bool
config_iface_is_ipoib(const struct config_iface *iface)
{
	return iface->written.type == LINK_IPOIB;
}

static inline bool
config_iface_has_twin(const struct config_iface *iface)
{
	return iface->twin.text[0] != '\0';
}

static inline bool
config_address_is_mirrored(const struct config_iface *iface, int index)
{
	return iface->addresses[index].line == CONFIG_MIRRORED;
}

/* The interface whose twin has this name or, given NULL, the first that has one. Otherwise NULL. */
const struct config_iface *config_find_twin(const struct config *config, const char *name);

/* What an interface's address should have been, or NULL if it will do. */
const char *config_address_fault(const struct ip_prefix *prefix);

/* An Ethernet interface's MTU, or the ceiling on an IPoIB one's. */
uint16_t config_iface_mtu(const struct config_iface *iface);

/* These give an index into the interface's addresses, or -1. */
int config_iface_subnet(const struct config_iface *iface, const struct ip_addr *host);
int config_iface_address(const struct config_iface *iface, const struct ip_addr *addr);
int config_iface_first(const struct config_iface *iface, uint32_t family);
int config_iface_link_local(const struct config_iface *iface);

static inline bool
config_iface_has_address(const struct config_iface *iface, const struct ip_addr *addr)
{
	return config_iface_address(iface, addr) >= 0;
}

/* The spare address from which to ask for a host, or NULL if the host's subnet has none. */
const struct ip_addr *config_iface_arp_source(const struct config_iface *iface,
					      const struct ip_addr *host);

static inline bool
config_iface_is_arp_source(const struct config_iface *iface, const struct ip_addr *addr)
{
	const struct ip_addr *source = config_iface_arp_source(iface, addr);

	return source != NULL && ip_addr_equal(source, addr);
}

/* Whether devargs start with a PCI address, in any of its spellings. */
bool config_devargs_pci(const char *devargs, struct rte_pci_addr *addr);
/* Whether they name one device, whatever their arguments. */
bool config_device_is_same(const struct config_device *a, const struct config_device *b);
/* Whether their arguments mean the same too. */
bool config_device_equal(const struct config_device *a, const struct config_device *b);
/* What follows the name and its comma. */
const char *config_device_arguments(const struct config_device *device);
/* Takes a name such as net_pcap. */
bool config_device_has_driver(const struct config_device *device, const char *driver);

/* A bond's members, or else the port's one device. */
const struct config_device *config_port_devices(const struct config_port *port,
						unsigned int *count);
bool config_port_is_bond(const struct config_port *port);
bool config_port_starts_connected(const struct config_port *port);

/* Whether an open port would serve as either. */
bool config_port_equal(const struct config_port *a, const struct config_port *b);
/* Whether they have a device in common. */
bool config_ports_collide(const struct config_port *a, const struct config_port *b);

#endif /* FWD_CONFIG_CONFIG_H */
