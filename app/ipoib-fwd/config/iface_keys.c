/* SPDX-License-Identifier: BSD-3-Clause */

/* The section [interface NAME]. */

#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_ether.h>

#include "config/keys.h"

#define IPOIB_MAX_MTU 65520
#define MAX_VLAN 4094
#define MIN_DESCRIPTORS 64
#define MAX_DESCRIPTORS 32768

static int
begin_iface(struct parser *p, const char *argument)
{
	struct config *config = p->config;
	struct config_name name;

	if (parse_name(p, "[interface NAME]", argument, &name) < 0)
		return -EINVAL;
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (strcasecmp(config->ifaces[i].name.text, name.text) == 0)
			return parser_mistake(
				p, "interface %s is already on line %u; expected another name",
				name.text, config->ifaces[i].line);
	}
	if (config->iface_count == CONFIG_MAX_IFACES)
		return parser_over_limit(p, CONFIG_MAX_IFACES, "interfaces");
	p->iface = &config->ifaces[config->iface_count++];
	p->iface->line = p->line;
	p->iface->name = name;
	return 0;
}

static int
parse_device(struct parser *p, char *value)
{
	struct config_port *port = &p->iface->written;
	int type = parse_devargs(p, value, &port->device);

	if (type < 0)
		return type;
	port->type = type;
	port->line = p->line;
	return 0;
}

static int
add_member(struct parser *p, char *value)
{
	struct config_port *port = &p->iface->written;
	struct config_device *member = &port->members[port->member_count];
	int type;

	if (port->member_count == CONFIG_MAX_MEMBERS)
		return parser_over_limit(p, CONFIG_MAX_MEMBERS, "members of one bond");
	port->member_count++;
	type = parse_devargs(p, value, member);
	if (type != LINK_ETHERNET)
		return type < 0 ? type : parser_expected(p, "an Ethernet device", value);
	for (const struct config_device *other = port->members; other < member; other++) {
		if (config_device_is_same(other, member))
			return parser_expected(p, "each member only once", value);
	}
	return 0;
}

static int
add_next_member(struct parser *p, char **rest)
{
	return add_member(p, take_word(rest));
}

/* Commas also part a device from its arguments, so only PCI addresses can share a line. */
static int
parse_member(struct parser *p, char *value)
{
	const char *second = value + strcspn(value, "," BLANKS);
	struct rte_pci_addr addr;

	if (config_devargs_pci(second + strspn(second, "," BLANKS), &addr))
		return parse_list(p, value, add_next_member);
	return add_member(p, value);
}

static int
add_address(struct parser *p, char **rest)
{
	const struct prefix_words value = take_prefix(rest);
	struct config_iface *iface = p->iface;
	struct ip_prefix prefix;
	const char *fault = "ADDRESS/LENGTH, such as 192.0.2.1/24 or 2001:db8::1/64";

	if (ip_prefix_parse(value.text, &prefix) == 0)
		fault = config_address_fault(&prefix);
	if (fault != NULL)
		return parser_expected(p, fault, value.text);
	if (iface->address_count == CONFIG_MAX_ADDRESSES)
		return parser_over_limit(p, CONFIG_MAX_ADDRESSES, "addresses on one interface");
	iface->addresses[iface->address_count++] = (struct config_address){prefix, p->line};
	return 0;
}

static int
parse_address(struct parser *p, char *value)
{
	return parse_list(p, value, add_address);
}

static int
parse_mtu(struct parser *p, char *value)
{
	p->iface->mtu_line = p->line;
	return parse_number(p, value, RTE_ETHER_MIN_MTU, IPOIB_MAX_MTU, &p->iface->mtu);
}

static int
parse_vlan(struct parser *p, char *value)
{
	p->iface->vlan_line = p->line;
	return parse_number(p, value, 1, MAX_VLAN, &p->iface->vlan);
}

static int
parse_iface_table(struct parser *p, char *value)
{
	return parse_table(p, "table = NAME", value, &p->iface->table);
}

static int
parse_queues(struct parser *p, char *value)
{
	return parse_number(p, value, 1, CONFIG_MAX_QUEUES, &p->iface->written.queues);
}

static int
parse_lcores(struct parser *p, char *value)
{
	struct config_port *port = &p->iface->written;
	char *range;

	port->lcores_line = p->line;
	while ((range = strtok_r(value, "," BLANKS, &value)) != NULL) {
		const char *start = strsep(&range, "-");
		uint32_t first, last;

		if (parse_number(p, start, 0, RTE_MAX_LCORE - 1, &first) < 0 ||
		    parse_number(p, range != NULL ? range : start, first, RTE_MAX_LCORE - 1,
				 &last) < 0)
			return -EINVAL;
		if (port->lcore_count + last - first >= CONFIG_MAX_QUEUES)
			return parser_over_limit(p, CONFIG_MAX_QUEUES, "lcores for one port");
		while (first <= last)
			port->lcores[port->lcore_count++] = first++;
	}
	return port->lcore_count > 0 ? 0 : parser_expected(p, "a list such as 1,4-7", "");
}

static int
parse_proxy_arp(struct parser *p, char *value)
{
	return parse_switch(p, value, &p->iface->proxy_arp);
}

static int
parse_relay(struct parser *p, char *value)
{
	bool on;

	if (strcasecmp(value, "auto") == 0)
		p->iface->relay = RELAY_AUTO;
	else if (strcasecmp(value, "routed") == 0)
		p->iface->relay = RELAY_ROUTED;
	else if (parse_switch(p, value, &on) == 0)
		p->iface->relay = on ? RELAY_YES : RELAY_NO;
	else
		return parser_expected(p, "auto, routed, yes or no", value);
	return 0;
}

/* 'yes' would not say which check. */
static int
parse_source_check(struct parser *p, char *value)
{
	bool on;

	if (strcasecmp(value, "auto") == 0)
		p->iface->source_check = SOURCE_CHECK_AUTO;
	else if (strcasecmp(value, "strict") == 0)
		p->iface->source_check = SOURCE_CHECK_STRICT;
	else if (strcasecmp(value, "loose") == 0)
		p->iface->source_check = SOURCE_CHECK_LOOSE;
	else if (parse_switch(p, value, &on) == 0 && !on)
		p->iface->source_check = SOURCE_CHECK_NO;
	else
		return parser_expected(p, "auto, strict, loose or no", value);
	return 0;
}

static int
add_arp_source(struct parser *p, char **rest)
{
	const char *value = take_word(rest);
	struct config_iface *iface = p->iface;
	struct config_address source = {.prefix.length = BITS_IN_IPV4, .line = p->line};

	if (ip_addr_parse(value, &source.prefix.addr) < 0 || ip_is_v6(&source.prefix.addr))
		return parser_expected(p, "a spare IPv4 address, with no length", value);
	if (iface->arp_source_count == CONFIG_MAX_ADDRESSES)
		return parser_over_limit(p, CONFIG_MAX_ADDRESSES, "ARP sources on one interface");
	iface->arp_sources[iface->arp_source_count++] = source;
	return 0;
}

static int
parse_arp_source(struct parser *p, char *value)
{
	return parse_list(p, value, add_arp_source);
}

static int
parse_rx_descriptors(struct parser *p, char *value)
{
	return parse_number(p, value, MIN_DESCRIPTORS, MAX_DESCRIPTORS,
			    &p->iface->written.rx_descriptors);
}

static int
parse_rx_interrupts(struct parser *p, char *value)
{
	bool on = true;
	int ret = parse_switch(p, value, &on);

	p->iface->written.no_interrupts = !on;
	return ret;
}

static int
add_dhcp_server(struct parser *p, char **rest)
{
	const char *value = take_word(rest);
	struct config_iface *iface = p->iface;
	struct config_address server = {.prefix.length = BITS_IN_IPV4, .line = p->line};
	struct ip_addr *addr = &server.prefix.addr;

	if (ip_addr_parse(value, addr) < 0 || ip_is_v6(addr) || !ip_is_routable(addr))
		return parser_expected(p, "a DHCP server's IPv4 address", value);
	for (unsigned int i = 0; i < iface->dhcp_server_count; i++) {
		if (ip_addr_equal(&iface->dhcp_servers[i].prefix.addr, addr))
			return parser_mistake(
				p, "dhcp_relay: %s is already on line %u; expected it only once",
				value, iface->dhcp_servers[i].line);
	}
	if (iface->dhcp_server_count == CONFIG_MAX_DHCP_SERVERS)
		return parser_over_limit(p, CONFIG_MAX_DHCP_SERVERS,
					 "DHCP servers for one interface");
	iface->dhcp_servers[iface->dhcp_server_count++] = server;
	return 0;
}

static int
parse_dhcp_relay(struct parser *p, char *value)
{
	return parse_list(p, value, add_dhcp_server);
}

static int
parse_host_interface(struct parser *p, char *value)
{
	p->iface->twin_line = p->line;
	return parse_name(p, "host_interface = NAME", value, &p->iface->twin);
}

const struct section iface_section = {
	"interface",
	begin_iface,
	{
		{"device", parse_device, false},
		{"address", parse_address, true},
		{"mtu", parse_mtu, false},
		{"vlan", parse_vlan, false},
		{"table", parse_iface_table, false},
		{"member", parse_member, true},
		{"queues", parse_queues, false},
		{"lcores", parse_lcores, false},
		{"proxy_arp", parse_proxy_arp, false},
		{"dhcp_relay", parse_dhcp_relay, true},
		{"host_interface", parse_host_interface, false},
		{"relay", parse_relay, false},
		{"source_check", parse_source_check, false},
		{"arp_source", parse_arp_source, true},
		{"rx_descriptors", parse_rx_descriptors, false},
		{"rx_interrupts", parse_rx_interrupts, false},
	},
};
