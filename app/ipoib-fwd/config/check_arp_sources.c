/* SPDX-License-Identifier: BSD-3-Clause */

/* Hosts learn a link address for an ARP source, so nothing else may have that address. */

#include "config/check.h"
#include "config/syntax.h"

static int
not_spare(const struct config_address *source, const char *use, unsigned int line,
	  struct config_error *error)
{
	return config_mistake(error, source->line,
			      "arp_source: %s is %s on line %u; expected an address that nothing "
			      "else uses",
			      ip_addr_text(&source->prefix.addr).text, use, line);
}

static int
check_is_spare(const struct config *config, unsigned int table, const struct config_address *source,
	       struct config_error *error)
{
	const struct ip_addr *addr = &source->prefix.addr;

	for (const struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		int own = config_iface_address(iface, addr);

		if (iface->table != table)
			continue;
		if (own >= 0)
			return not_spare(source, "the gateway's address",
					 iface->addresses[own].line, error);
		for (unsigned int i = 0; i < iface->dhcp_server_count; i++) {
			if (ip_addr_equal(&iface->dhcp_servers[i].prefix.addr, addr))
				return not_spare(source, "the DHCP server",
						 iface->dhcp_servers[i].line, error);
		}
	}
	for (unsigned int i = 0; i < config->next_hop_count; i++) {
		const struct config_next_hop *hop = &config->next_hops[i];

		if (hop->table == table && ip_addr_equal(&hop->via, addr))
			return not_spare(source, "the next hop", hop->line, error);
	}
	return 0;
}

static int
place_in_subnet(const struct config_iface *iface, struct config_address *source,
		struct config_error *error)
{
	const struct ip_addr *addr = &source->prefix.addr;
	int subnet = config_iface_subnet(iface, addr);

	if (subnet >= 0)
		source->prefix.length = iface->addresses[subnet].prefix.length;
	if (subnet < 0 || config_address_fault(&source->prefix) != NULL)
		return config_mistake(error, source->line,
				      "arp_source: expected a host's address in an IPv4 subnet of "
				      "[interface %s], found %s",
				      iface->name.text, ip_addr_text(addr).text);
	for (const struct config_address *other = iface->arp_sources; other < source; other++) {
		if (ip_prefix_contains(&other->prefix, addr))
			return config_mistake(error, source->line,
					      "arp_source: the subnet of %s has one on line %u; "
					      "expected only one for each subnet",
					      ip_addr_text(addr).text, other->line);
	}
	return 0;
}

/* A subnet that is a single address has no hosts to ask for. */
static bool
covers_all_subnets(const struct config_iface *iface)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		const struct ip_prefix *own = &iface->addresses[i].prefix;

		if (!ip_is_v6(&own->addr) && own->length < BITS_IN_IPV4 &&
		    config_iface_arp_source(iface, &own->addr) == NULL)
			return false;
	}
	return iface->arp_source_count > 0;
}

int
config_check_arp_sources(struct config *config, struct config_error *error)
{
	for (struct config_iface *iface = config->ifaces;
	     iface < config->ifaces + config->iface_count; iface++) {
		for (unsigned int i = 0; i < iface->arp_source_count; i++) {
			if (place_in_subnet(iface, &iface->arp_sources[i], error) < 0 ||
			    check_is_spare(config, iface->table, &iface->arp_sources[i], error) < 0)
				return -EINVAL;
		}
		if (config_iface_is_ipoib(iface))
			config->ports[iface->port].has_arp_sources = covers_all_subnets(iface);
	}
	return 0;
}
