/* SPDX-License-Identifier: BSD-3-Clause */

/* The section [interface NAME]. */

#include <stdlib.h>
#include <string.h>

#include <rte_common.h>
#include <rte_ether.h>
#include <rte_kvargs.h>

#include "config/keys.h"

#define IPOIB_DRIVER "net_ipoib"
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

/* Gives what must be appended to a net_ipoib device's devargs, or NULL after a mistake. */
static const char *
framing_suffix(struct parser *p, const char *arguments)
{
	struct rte_kvargs *list = rte_kvargs_parse(arguments, NULL);
	const char *suffix = ",framing=native";

	if (list == NULL) {
		(void)parser_expected(p, "KEY=VALUE pairs after the device's name", arguments);
		return NULL;
	}
	for (unsigned int i = 0; i < list->count && suffix != NULL; i++) {
		const struct rte_kvargs_pair *pair = &list->pairs[i];

		if (strcmp(pair->key, "framing") != 0)
			continue;
		suffix = pair->value != NULL && strcmp(pair->value, "native") == 0 ? "" : NULL;
	}
	rte_kvargs_free(list);
	if (suffix == NULL)
		(void)parser_expected(p, "no framing, because the gateway sets framing=native",
				      arguments);
	return suffix;
}

static void
remove_spaces_around_commas(char *text)
{
	char *out = text;

	for (const char *in = text; *in != '\0'; in++) {
		if (*in != ' ' || (in[1] != ',' && (out == text || out[-1] != ',')))
			*out++ = *in;
	}
	*out = '\0';
}

/* Gives the device's link type, or -EINVAL. */
static int
parse_devargs(struct parser *p, char *value, struct config_device *device)
{
	enum link_type type = LINK_ETHERNET;
	const char *suffix = "";
	const char *driver;
	size_t name_size;

	remove_spaces_around_commas(value);
	name_size = strcspn(value, ",");
	if (name_size == 0 || strcspn(value, " =") < name_size)
		return parser_expected(
			p, "DPDK devargs, such as 0000:3b:00.0 or net_ipoib0,ibdev=mlx5_0", value);
	/* DPDK lets the bus's name come first. */
	driver = strncmp(value, "vdev:", strlen("vdev:")) == 0 ? value + strlen("vdev:") : value;
	if (strncmp(driver, IPOIB_DRIVER, strlen(IPOIB_DRIVER)) == 0) {
		type = LINK_IPOIB;
		suffix = framing_suffix(p, value + name_size + (value[name_size] == ','));
		if (suffix == NULL)
			return -EINVAL;
	}
	device->name = strndup(driver, strcspn(driver, ","));
	if (device->name == NULL || asprintf(&device->devargs, "%s%s", value, suffix) < 0) {
		device->devargs = NULL;
		return parser_out_of_memory(p);
	}
	return type;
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
parse_member(struct parser *p, char *value)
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
		if (strcasecmp(other->name, member->name) == 0)
			return parser_expected(p, "each member only once", value);
	}
	return 0;
}

static int
parse_address(struct parser *p, char *value)
{
	struct config_iface *iface = p->iface;
	struct ip_prefix prefix;
	const char *fault = "ADDRESS/LENGTH, such as 192.0.2.1/24 or 2001:db8::1/64";

	if (ip_prefix_parse(value, &prefix) == 0)
		fault = config_address_fault(&prefix);
	if (fault != NULL)
		return parser_expected(p, fault, value);
	if (iface->address_count == CONFIG_MAX_ADDRESSES)
		return parser_over_limit(p, CONFIG_MAX_ADDRESSES, "addresses on one interface");
	iface->addresses[iface->address_count++] = (struct config_address){prefix, p->line};
	return 0;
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
	static const char *const names[] = {[RELAY_AUTO] = "auto",
					    [RELAY_ROUTED] = "routed",
					    [RELAY_NO] = "no",
					    [RELAY_YES] = "yes"};

	for (enum config_relay relay = RELAY_AUTO; relay <= RELAY_YES; relay++) {
		p->iface->relay = relay;
		if (strcasecmp(value, names[relay]) == 0)
			return 0;
	}
	return parser_expected(p, "auto, routed, yes or no", value);
}

static int
parse_source_check(struct parser *p, char *value)
{
	static const char *const names[] = {[SOURCE_CHECK_AUTO] = "auto",
					    [SOURCE_CHECK_STRICT] = "strict",
					    [SOURCE_CHECK_LOOSE] = "loose",
					    [SOURCE_CHECK_NO] = "no"};

	for (enum config_source_check check = SOURCE_CHECK_AUTO; check <= SOURCE_CHECK_NO;
	     check++) {
		p->iface->source_check = check;
		if (strcasecmp(value, names[check]) == 0)
			return 0;
	}
	return parser_expected(p, "auto, strict, loose or no", value);
}

static int
parse_arp_source(struct parser *p, char *value)
{
	struct config_iface *iface = p->iface;
	struct config_address source = {.prefix.length = IPV4_BITS, .line = p->line};

	if (ip_addr_parse(value, &source.prefix.addr) < 0 || ip_is_v6(&source.prefix.addr))
		return parser_expected(p, "a spare IPv4 address in the interface's subnet", value);
	if (iface->arp_source_count == CONFIG_MAX_ADDRESSES)
		return parser_over_limit(p, CONFIG_MAX_ADDRESSES, "ARP sources on one interface");
	iface->arp_sources[iface->arp_source_count++] = source;
	return 0;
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
parse_dhcp_relay(struct parser *p, char *value)
{
	struct config_iface *iface = p->iface;
	struct config_address server = {.prefix.length = IPV4_BITS, .line = p->line};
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
