/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_IFACE_H
#define FWD_TABLES_IFACE_H

#include "ports/port.h"
#include "tables/adjacency.h"

struct route_table;

enum framing {
	FRAMING_IPOIB,
	FRAMING_ETHERNET,
	FRAMING_VLAN,
};

enum address_status {
	ADDRESS_WAITING, /* for the link, or for its groups */
	ADDRESS_PROBING, /* IPv6: in duplicate address detection */
	ADDRESS_USABLE,
	ADDRESS_DUPLICATE,
};

/* When another host's claim of an address may next be logged, and answered. */
struct conflict_times {
	uint64_t report;
	uint64_t defence;
};

/* The resolver writes it. Other threads read only the status, with iface_address_status(). */
struct address_state {
	uint8_t status; /* enum address_status */
	uint8_t announcements; /* how many have been sent */
	uint64_t due;
	struct conflict_times conflict;
};

/* An interface as one plan has it. Its index stays the same from plan to plan. */
struct iface {
	const struct config_iface *config; /* NULL if the plan has no interface at this index */
	const struct route_table *routes; /* for what arrives here */
	struct port *port; /* NULL while that is closed */
	unsigned int index;
	enum framing framing;
	bool has_ipv6;
	bool listens; /* whether its IPv6 groups are joined; the control thread writes it */
	/* For each address, its subnet's adjacencies. NULL where hosts are found by hashing. */
	struct adjacency *subnets[CONFIG_ADDRESS_SLOTS];
	struct address_state addresses[CONFIG_ADDRESS_SLOTS];
	uint32_t reported_duplicates; /* a bit for each address; the control thread's */
};

static inline const char *
iface_name(const struct iface *iface)
{
	return iface->config->name.text;
}

static inline enum link_type
iface_link_type(const struct iface *iface)
{
	return iface->config->written.type;
}

static inline const struct ip_addr *
iface_address(const struct iface *iface, int index)
{
	return &iface->config->addresses[index].prefix.addr;
}

static inline bool
iface_is_up(const struct iface *iface)
{
	return iface->port != NULL && port_is_up(iface->port);
}

/* The most that any neighbour takes. 0 on IPoIB until the link has been up. */
static inline uint16_t
iface_mtu(const struct iface *iface)
{
	return iface->port == NULL
		       ? 0
		       : RTE_MIN(port_mtu(iface->port), config_iface_mtu(iface->config));
}

static inline enum address_status
iface_address_status(const struct iface *iface, int index)
{
	return __atomic_load_n(&iface->addresses[index].status, __ATOMIC_RELAXED);
}

/* Takes -1 too. An IPv4 address needs no test before it is used. */
static inline bool
iface_may_use(const struct iface *iface, int index)
{
	return index >= 0 && (!ip_is_v6(iface_address(iface, index)) ||
			      iface_address_status(iface, index) == ADDRESS_USABLE);
}

/* The best of the interface's addresses for talking to a host, or NULL if none can be used. */
static inline const struct ip_addr *
iface_source_for(const struct iface *iface, const struct ip_addr *host)
{
	int index = config_iface_subnet(iface->config, host);

	if (iface_may_use(iface, index))
		return iface_address(iface, index);
	for (index = 0; index < (int)iface->config->address_count; index++) {
		const struct ip_addr *own = iface_address(iface, index);

		if (own->family == host->family && !ip_is_link_local(own) &&
		    iface_may_use(iface, index))
			return own;
	}
	index = ip_is_v6(host) ? config_iface_link_local(iface->config) : -1;
	return iface_may_use(iface, index) ? iface_address(iface, index) : NULL;
}

#endif /* FWD_TABLES_IFACE_H */
