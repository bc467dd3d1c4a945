/* SPDX-License-Identifier: BSD-3-Clause */

#include <string.h>

#include <rte_jhash.h>

#include "config/check.h"
#include "config/syntax.h"
#include "wire/ipv6.h"

static int
check_iface(const struct config_iface *iface, struct config_error *error)
{
	const struct config_port *port = &iface->written;

	if (port->device.devargs == NULL)
		return config_mistake(error, iface->line,
				      "expected 'device = DEVARGS' in [interface %s]",
				      iface->name.text);
	if (iface->address_count == 0)
		return config_mistake(error, iface->line,
				      "expected 'address = ADDRESS/LENGTH' in [interface %s]",
				      iface->name.text);
	if (port->type == LINK_ETHERNET && iface->mtu > CONFIG_MAX_ETHERNET_MTU)
		return config_mistake(error, iface->mtu_line,
				      "mtu: expected at most %d on Ethernet, found %u",
				      CONFIG_MAX_ETHERNET_MTU, iface->mtu);
	if (config_iface_first(iface, AF_INET6) >= 0 && config_iface_mtu(iface) < MIN_IPV6_MTU)
		return config_mistake(error, iface->mtu_line,
				      "mtu: expected at least %d with an IPv6 address, found %u",
				      MIN_IPV6_MTU, iface->mtu);
	if (port->type == LINK_IPOIB && iface->vlan != 0)
		return config_mistake(error, iface->vlan_line,
				      "vlan: InfiniBand has partitions instead; "
				      "expected pkey=KEY in the device's arguments");
	if (port->member_count > 0 &&
	    (!config_port_is_bond(port) || strchr(port->device.devargs, ',') != NULL))
		return config_mistake(
			error, port->line,
			"device: expected a name such as net_bonding0, with no arguments, "
			"for an interface with members, found '%.80s'",
			port->device.devargs);
	if (iface->dhcp_server_count > 0 && config_iface_first(iface, AF_INET) < 0)
		return config_mistake(error, iface->dhcp_servers[0].line,
				      "dhcp_relay: expected an IPv4 address on this interface");
	return 0;
}

/*
 * The kernel may be on the same port, with an identifier made from the GUID or the MAC. The first
 * has the bit 0x02 set and the second has ff:fe in its middle, so ours can be neither. It comes
 * from the interface's own address, which no other host on the link has.
 */
static void
add_link_local(struct config_iface *iface)
{
	struct ip_addr addr = {.family = AF_INET6, .bytes = {0xfe, 0x80}};
	int first = config_iface_first(iface, AF_INET6);
	uint32_t high = 0, low = 0;

	if (first < 0 || config_iface_link_local(iface) >= 0)
		return;
	rte_jhash_2hashes(iface->addresses[first].prefix.addr.bytes, BYTES_IN_IPV6, &high, &low);
	addr.words[2] = rte_cpu_to_be_32(high & ~0x02000001u);
	addr.words[3] = rte_cpu_to_be_32(low);
	iface->addresses[iface->address_count++] =
		(struct config_address){{addr, 64}, iface->addresses[first].line};
}

static bool
says_more_than_the_name(const struct config_port *port)
{
	return strchr(port->device.devargs, ',') != NULL || port->member_count > 0 ||
	       port->queues > 0 || port->lcore_count > 0 || port->rx_descriptors > 0 ||
	       port->no_interrupts;
}

/* A further VLAN may name the device alone, or say the same of it again. */
static int
share_port(const struct config *config, const struct config_iface *iface,
	   struct config_error *error)
{
	struct config_port said = iface->written;
	const struct config_port *port = &config->ports[iface->port];

	for (const struct config_iface *other = config->ifaces; other < iface; other++) {
		if (other->port == iface->port &&
		    (other->vlan == iface->vlan || said.type != port->type))
			return config_mistake(
				error, said.line,
				"device: %.80s is already used on line %u; expected a "
				"device of its own for each interface, or another vlan",
				said.device.name, other->written.line);
	}
	if (said.member_count == 0) {
		said.member_count = port->member_count;
		memcpy(said.members, port->members, sizeof(said.members));
	}
	said.mtu = port->mtu;
	if (!says_more_than_the_name(&iface->written) || config_port_equal(&said, port))
		return 0;
	return config_mistake(
		error, said.line,
		"device: %.80s has other settings on line %u; expected its arguments, "
		"members and queue settings there, and only its name here",
		said.device.name, port->line);
}

static int
find_port(struct config *config, struct config_iface *iface, struct config_error *error)
{
	const struct config_port *said = &iface->written;

	for (iface->port = 0; iface->port < config->port_count; iface->port++) {
		const struct config_port *port = &config->ports[iface->port];

		if (config_device_is_same(&port->device, &said->device))
			return share_port(config, iface, error);
		if (config_ports_collide(port, said))
			return config_mistake(
				error, said->line,
				"device: a bond's member is also used by interface %s "
				"on line %u; expected it in one place only",
				port->iface_name, port->line);
	}
	if (config->port_count == CONFIG_MAX_PORTS)
		return config_mistake(error, said->line, "expected at most %d devices",
				      CONFIG_MAX_PORTS);
	config->ports[config->port_count] = *said;
	config->ports[config->port_count++].iface_name = iface->name.text;
	return 0;
}

static int
join_port(struct config *config, struct config_iface *iface, struct config_error *error)
{
	uint32_t mtu = config_iface_is_ipoib(iface) ? iface->mtu : config_iface_mtu(iface);
	struct config_port *port;

	if (find_port(config, iface, error) < 0)
		return -EINVAL;
	port = &config->ports[iface->port];
	if (mtu > port->mtu) {
		port->mtu = mtu;
		port->mtu_line = iface->mtu_line;
	}
	return 0;
}

/* The kernel has one set of addresses and one main table, so tenants would meet there. */
static int
check_twin(const struct config *config, const struct config_iface *iface,
	   struct config_error *error)
{
	const struct config_iface *first = config_find_twin(config, NULL);
	const struct config_iface *namesake = config_find_twin(config, iface->twin.text);

	if (!config_iface_has_twin(iface))
		return 0;
	if (namesake != iface)
		return config_mistake(
			error, iface->twin_line,
			"host_interface: %s is already on line %u; expected another name",
			iface->twin.text, namesake->twin_line);
	if (first->table != iface->table)
		return config_mistake(error, iface->twin_line,
				      "host_interface: the one on line %u is in the table %s; "
				      "expected all host interfaces in one table",
				      first->twin_line, config->tables[first->table].name.text);
	return 0;
}

static int
check_address_pair(const struct config_iface *iface, const struct config_address *address,
		   const struct config_iface *other, const struct config_address *earlier,
		   struct config_error *error)
{
	const struct ip_prefix *a = &address->prefix, *b = &earlier->prefix;
	bool may_proxy = other != iface && !ip_is_v6(&a->addr);

	if (other != iface && ip_is_link_local(&a->addr))
		return 0;
	if (may_proxy && iface->proxy_arp && other->proxy_arp)
		return 0;
	if (ip_addr_equal(&a->addr, &b->addr))
		return config_mistake(error, address->line,
				      "address: %s is already on line %u; expected it only once",
				      ip_addr_text(&a->addr).text, earlier->line);
	if (!ip_prefix_contains(a, &b->addr) && !ip_prefix_contains(b, &a->addr))
		return 0;
	if (other == iface && a->length == b->length)
		return 0;
	return config_mistake(error, address->line,
			      "address: %s overlaps %s on line %u; expected separate subnets%s",
			      ip_prefix_text(a).text, ip_prefix_text(b).text, earlier->line,
			      may_proxy ? " or tables, or proxy_arp = yes on both interfaces" : "");
}

/* Compares an address with all that come before it in the same table. */
static int
check_address(const struct config *config, const struct config_iface *iface,
	      const struct config_address *address, struct config_error *error)
{
	const struct ip_prefix *prefix = &address->prefix;
	unsigned int other_sides = 0;

	for (const struct config_iface *other = config->ifaces; other <= iface; other++) {
		int subnet = config_iface_subnet(other, &prefix->addr);

		if (other->table != iface->table)
			continue;
		for (const struct config_address *earlier = other->addresses;
		     earlier < other->addresses + other->address_count && earlier != address;
		     earlier++) {
			if (check_address_pair(iface, address, other, earlier, error) < 0)
				return -EINVAL;
		}
		other_sides += other != iface && !ip_is_v6(&prefix->addr) && subnet >= 0 &&
			       other->addresses[subnet].prefix.length == prefix->length;
	}
	if (other_sides < 2)
		return 0;
	return config_mistake(error, address->line,
			      "address: expected the subnet of %s on two interfaces at most",
			      ip_prefix_text(prefix).text);
}

int
config_check_ifaces(struct config *config, struct config_error *error)
{
	if (config->iface_count == 0)
		return config_mistake(error, 1, "expected at least one [interface NAME] section");
	for (unsigned int i = 0; i < config->iface_count; i++) {
		struct config_iface *iface = &config->ifaces[i];

		if (check_iface(iface, error) < 0 || join_port(config, iface, error) < 0 ||
		    check_twin(config, iface, error) < 0)
			return -EINVAL;
		add_link_local(iface);
		for (unsigned int j = 0; j < iface->address_count; j++) {
			if (check_address(config, iface, &iface->addresses[j], error) < 0)
				return -EINVAL;
		}
	}
	return 0;
}
