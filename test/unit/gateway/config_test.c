/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdlib.h>
#include <string.h>

#include "eal_words.h"
#include "ports/queues.h"
#include "support.h"

#define IFACE "[interface eth0]\ndevice = net_null0\naddress = 198.51.100.1/24\n"
#define SECOND IFACE "[interface eth1]\n"
#define ROUTES IFACE "[routes]\n"

static const char clean[] = "[eal]\n"
			    "options = -l 1-2\n"
			    "options = --no-huge\n"
			    "[routes]\n"
			    "route = 203.0.113.0/24 via 192.0.2.2\n"
			    "route = 0.0.0.0/0 via 198.51.100.254\n"
			    "[interface ib0]\n"
			    "device = net_ipoib0,ibdev=mlx5_0\n"
			    "address = 192.0.2.1/24\n"
			    "[interface eth0]\n"
			    "device = 0000:3b:00.0\n"
			    "address = 198.51.100.1/24\n"
			    "address = 198.51.100.2/24\n"
			    "mtu = 9000\n"
			    "[neighbors]\n"
			    "reachable_time = 5s\n"
			    "probe_interval = 250ms\n"
			    "[forwarding]\n"
			    "idle = spin\n"
			    "[interface red]\n"
			    "device = 0000:3b:00.0\n"
			    "vlan = 100\n"
			    "table = red\n"
			    "address = 198.51.100.1/24\n"
			    "address = 2001:db8::1/64\n"
			    "proxy_arp = yes\n"
			    "dhcp_relay = 198.51.100.9\n"
			    "[routes red]\n"
			    "route = ::/0 via fe80::a dev red via 2001:db8::b\n"
			    "[metrics]\n"
			    "listen = [::1]:9464\n";

static void
expect_clean_meaning(const char *text)
{
	struct config *config = good_config(text);

	assert_int_equal(config->eal_word_count, 3);
	assert_string_equal(config->eal_words[2], "--no-huge");
	assert_int_equal(config->iface_count, 3);
	assert_string_equal(config->ifaces[0].name.text, "ib0");
	assert_int_equal(config->ports[0].type, LINK_IPOIB);
	assert_string_equal(config->ports[0].device.name, "net_ipoib0");
	assert_string_equal(config->ports[0].device.devargs,
			    "net_ipoib0,ibdev=mlx5_0,framing=native");
	assert_int_equal(config->ports[1].type, LINK_ETHERNET);
	assert_string_equal(config->ports[1].device.devargs, "0000:3b:00.0");
	assert_int_equal(config->ifaces[1].address_count, 2);
	assert_string_equal(ip_prefix_text(&config->ifaces[1].addresses[1].prefix).text,
			    "198.51.100.2/24");
	assert_int_equal(config->ifaces[1].mtu, 9000);
	assert_int_equal(config->route_count, 3);
	assert_string_equal(ip_prefix_text(&config->routes[0].prefix).text, "0.0.0.0/0");
	assert_int_equal(
		config->next_hops[config->hop_sets[config->routes[0].hop_set].hops[0]].iface, 1);
	assert_int_equal(
		config->next_hops[config->hop_sets[config->routes[1].hop_set].hops[0]].iface, 0);
	assert_int_equal(config->neighbors.reachable_ms, 5000);
	assert_int_equal(config->neighbors.probe_interval_ms, 250);
	assert_int_equal(config->neighbors.probes, 3);
	assert_true(config->spin);
	assert_true(config->port_count == 2 && config->ifaces[2].port == 1 &&
		    config->ifaces[2].vlan == 100);
	assert_true(config->ifaces[2].proxy_arp && config->ifaces[2].dhcp_server_count == 1);
	assert_true(config->table_count == 2 && config->ifaces[2].table == 1 &&
		    config->routes[2].table == 1);
	assert_int_equal(config->hop_sets[config->routes[2].hop_set].count, 2);
	assert_string_equal(ip_addr_text(&config->next_hops[2].via).text, "fe80::a");
	assert_int_equal(config->next_hops[2].iface, 2);
	assert_int_equal(config->metrics.port, 9464);
	config_free(config);
}

static void
expect_same_with(const char *old, const char *new)
{
	const char *rest = clean, *found;
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	assert_non_null(strstr(clean, old));
	for (; (found = strstr(rest, old)) != NULL; rest = found + strlen(old))
		fprintf(out, "%.*s%s", (int)(found - rest), rest, new);
	fputs(rest, out);
	fclose(out);
	expect_clean_meaning(text);
	free(text);
}

static void
reads_a_clean_file(void **state __rte_unused)
{
	expect_clean_meaning(clean);
}

static void
reads_files_as_people_save_them(void **state __rte_unused)
{
	static const char *const changes[][2] = {
		{"\n", "\r\n"},
		{"\n", "\r"},
		{"\n", "\n    "},
		{"\n", " \t\n\n"},
		{"\n", " ; a note = [x]\n"},
		{"\n", "\t# a note\n; another\n"},
		{"[eal]", "\xef\xbb\xbf[eal]"},
		{" ", "\t \t"},
		{" ", "\xc2\xa0"},
		{" = ", "="},
		{"\n[", "\n[ "},
		{"]\n", " ]\n"},
		{"yes", "True"},
		{"db8", "DB8"},
		{" dev red", "%red"},
		{"dev red", "DEV Red"},
		{"routes red", "ROUTES RED"},
		{"::/0", "default"},
		{",", " , "},
		{"address", "ADDRESS"},
		{"interface", "Interface"},
		{"via", "VIA"},
		{"0.0.0.0/0", "default"},
		{"0000:3b:00.0", "\"0000:3b:00.0\""},
		{"mlx5_0", "mlx5_0,framing=native"},
		{"250ms", "250 MS"},
		{"spin", "Spin"},
		{"9464\n", "9464"},
		{"/24", "/255.255.255.0"},
		{"/24", " 255.255.255.0"},
		{"/24", " netmask 255.255.255.0"},
		{"0.0.0.0/0", "0.0.0.0 0.0.0.0"},
		{"1/24\naddress = 198", "1/24 198"},
		{"/24\naddress =", " 255.255.255.0,"},
		{" via", " nexthop via"},
		{" via 198", " gw 198"},
		{"dev red", "dev red weight 1"},
		{"5s", "5000ms"},
		{"5s", "5.0 sec"},
		{"250ms", "0.25s"},
		{"250ms", ".25s"},
		{"1-2\noptions = --no-huge", "1-2 '--no-huge'"},
		{"neighbors", "Neighbours"},
		{"proxy_arp", "proxy-arp"},
		{"0000:3b:00.0\nvlan", "pci:3B:00.0\nvlan"},
	};
	char padded[3 * CONFIG_MAX_LINE];

	for (size_t i = 0; i < RTE_DIM(changes); i++)
		expect_same_with(changes[i][0], changes[i][1]);
	snprintf(padded, sizeof(padded), "%*s;%0*d\n", CONFIG_MAX_LINE + 1, "", CONFIG_MAX_LINE, 0);
	expect_same_with("\n", padded);
}

static void
expect_mistake(const char *text, unsigned int line, const char *words)
{
	struct config_error error = {0};

	if (read_config(text, strlen(text), &error) != NULL || error.line != line ||
	    strstr(error.text, words) == NULL || strstr(error.text, "expected") == NULL)
		fail_msg("wanted '%s' on line %u, got '%s' on line %u", words, line, error.text,
			 error.line);
}

static void
names_the_line_of_each_mistake(void **state __rte_unused)
{
	static const struct {
		const char *text;
		unsigned int line;
		const char *words;
	} mistakes[] = {
		{"; empty\n", 1, "at least one [interface NAME]"},
		{"mtu = 1500\n", 1, "before 'mtu'"},
		{IFACE "[routes\n", 4, "[SECTION]"},
		{IFACE "[rout]\n", 4, "unknown section [rout]"},
		{IFACE "[routes x]\n", 4, "no interface is in the table x"},
		{IFACE "mtu 9000\n", 4, "KEY = VALUE"},
		{IFACE "mtu = 1\x1b\n", 4, "control character 0x1b"},
		{IFACE "%s%n = 1\n", 4, "'%s%n' in [interface]; expected device, address, mtu,"},
		{IFACE "device = net_null1\n", 4, "already set on line 2"},
		{IFACE "mtu = 1500x\n", 4, "from 68 to 65520"},
		{IFACE "mtu = -1\n", 4, "from 68"},
		{IFACE "mtu = 4294968796\n", 4, "from 68"},
		{IFACE "mtu = 9217\n", 4, "at most 9216 on Ethernet"},
		{IFACE "address =\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 192.0.2.1\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 192.0.2.1/33\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 192.0.2.010/24\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 192.0.2.1/7\n", 4, "from 8 to 32"},
		{IFACE "address = 192.0.2.0/24\n", 4, "first or last"},
		{IFACE "address = 192.0.2.255/24\n", 4, "first or last"},
		{IFACE "address = 224.0.0.1/24\n", 4, "unicast"},
		{IFACE "address = 2001:db8::1/129\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = ff02::1/64\n", 4, "unicast"},
		{IFACE "address = fe80::1/10\n", 4, "in fe80::/64"},
		{IFACE "address = 2001:db8::1/64\nmtu = 1279\n", 5, "at least 1280"},
		{IFACE "address = 2001:db8::1/64\naddress = 2001:db8::2/48\n", 5, "overlaps"},
		{IFACE "vlan = 4095\n", 4, "from 1 to 4094"},
		{IFACE "lcores = 3-1\n", 4, "from 3 to"},
		{IFACE "member = net_null1\n", 2, "such as net_bonding0"},
		{IFACE "proxy_arp = maybe\n", 4, "yes or no"},
		{IFACE "dhcp_relay = 192.0.2.9\n", 4, "no route leads to 192.0.2.9"},
		{IFACE "dhcp_relay = 198.51.100.1\n", 4, "another host"},
		{IFACE "table = red\n[routes]\nroute = default via 198.51.100.2\n", 6,
		 "in the table main"},
		{IFACE "host_interface = a/b\n", 4, "host_interface = NAME"},
		{IFACE "host_interface = sixteen-letters1\n", 4, "1 to 15 letters"},
		{IFACE "host_interface = a\n[interface b]\ndevice = net_null1\n"
		       "address = 192.0.2.1/24\nhost_interface = a\n",
		 8, "already on line 4"},
		{IFACE "host_interface = a\n[interface b]\ndevice = net_null1\ntable = red\n"
		       "address = 192.0.2.1/24\nhost_interface = b\n",
		 9, "in one table"},
		{IFACE "[host]\nrouting_rate = 0\n", 5, "from 1 to 1000000"},
		{IFACE "[metrics]\nlisten = 9464\n", 5, "ADDRESS:PORT"},
		{IFACE "[metrics]\nlisten = ::1:9464\n", 5, "ADDRESS:PORT"},
		{IFACE "[forwarding]\nmss_clamp = 100\n", 5, "from 536"},
		{"[interface a]\ndevice = net_ipoib0\naddress = 198.18.0.1/24\n" SECOND
		 "device = NET_IPOIB0\nvlan = 2\naddress = 192.0.2.1/24\n",
		 8, "already used"},
		{SECOND "device = net_ipoib0\nvlan = 2\naddress = 192.0.2.1/24\n", 6, "partitions"},
		{SECOND "device = net_null0,size=64\nvlan = 2\naddress = 192.0.2.1/24\n", 5,
		 "other settings on line 2"},
		{SECOND "device = net_bonding0\nmember = net_null0\naddress = 192.0.2.1/24\n", 5,
		 "also used by interface eth0"},
		{SECOND "device = net_null1\nproxy_arp = yes\naddress = 198.51.100.2/24\n", 7,
		 "on both interfaces"},
		{IFACE "address = 198.51.100.1/24\n", 4, "already on line 3"},
		{IFACE "address = 198.51.100.9/25\n", 4, "overlaps 198.51.100.1/24 on line 3"},
		{IFACE "[interface]\n", 4, "[interface NAME]"},
		{IFACE "[interface a b]\n", 4, "[interface NAME]"},
		{IFACE "[interface sixteen-letters1]\n", 4, "1 to 15"},
		{IFACE "[interface ETH0]\n", 4, "already on line 1"},
		{SECOND, 4, "'device = DEVARGS'"},
		{SECOND "device = net_null1\n", 4, "'address = ADDRESS/LENGTH'"},
		{SECOND "device =\n", 5, "devargs"},
		{SECOND "device = net_ipoib0,framing=ethernet\n", 5, "framing=native"},
		{SECOND "device = vdev:net_ipoib0,framing\n", 5, "framing=native"},
		{SECOND "device = net_null0,size=64\naddress = 192.0.2.1/24\n", 5,
		 "used on line 2"},
		{SECOND "device = net_null1\naddress = 198.51.100.2/24\n", 6, "overlaps"},
		{ROUTES "route = 192.0.2.0/24\n", 5, "via ADDRESS"},
		{ROUTES "route = default via 198.51.100.2 metric 5\n", 5, "via ADDRESS"},
		{ROUTES "route = 192.0.2.1/24 via 198.51.100.2\n", 5, "such as 192.0.2.0/24"},
		{ROUTES "route = 127.0.0.0/24 via 198.51.100.2\n", 5, "unicast network"},
		{ROUTES "route = ::/0 via fe80::1\n", 5, "not a host in any"},
		{ROUTES "route = ::/0 via 198.51.100.2\n", 5, "IP version"},
		{ROUTES "route = default via 198.51.100.2 via 198.51.100.2\n", 5, "only once"},
		{ROUTES "route = default via 198.51.100.2 dev eth7\n", 5, "of interface eth7"},
		{ROUTES "route = default via 198.51.100.2 dev\n", 5, "via ADDRESS"},
		{IFACE "address = 2001:db8::1/64\n[interface eth1]\ndevice = net_null1\n"
		       "address = 2001:db8:1::1/64\n[routes]\nroute = default via fe80::1\n",
		 9, "'dev INTERFACE'"},
		{ROUTES "route = default via 192.0.2.1\n", 5, "not a host in any"},
		{ROUTES "route = default via 198.51.100.255\n", 5, "not a host in any"},
		{ROUTES "route = default via 198.51.100.1\n", 5, "own address"},
		{ROUTES "route = 198.51.100.0/24 via 198.51.100.2\n", 5, "address on line 3"},
		{ROUTES "route = 198.51.100.1/32 via 198.51.100.2\n", 5, "address on line 3"},
		{ROUTES "route = default via 198.51.100.2\nroute = default via 198.51.100.3\n", 6,
		 "route on line 5"},
		{IFACE "[neighbors]\nstale_time = 30\n", 5, "with its unit"},
		{IFACE "[neighbors]\nprobe_interval = 0s\n", 5, "from 10ms"},
		{IFACE "[forwarding]\nidle = yes\n", 5, "sleep or spin"},
		{IFACE "[neighbors]\nstale_time = 0.0105s\n", 5, "whole milliseconds"},
		{IFACE "[neighbors]\nstale_time = 25h\n", 5, "to 86400s"},
		{IFACE "[neighbors]\nstale_time = 1m30s\n", 5, "with its unit"},
		{IFACE "[neighbors]\nstale_time = 1,5s\n", 5, "with its unit"},
		{IFACE "[neighbors]\nstale_time = 18446744073709552s\n", 5, "to 86400s"},
		{IFACE "address = 192.0.2.1 255.0.255.0\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 192.0.2.1/0.0.0.255\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 2001:db8::1/255.255.0.0\n", 4, "ADDRESS/LENGTH"},
		{IFACE "address = 192.0.2.1/24 192.0.2.2\n", 4, "found '192.0.2.2'"},
		{ROUTES "route = 10.0.0.0 via 198.51.100.2\n", 5, "NETWORK/LENGTH"},
		{ROUTES "route = 2001:db8:: via fe80::1\n", 5, "NETWORK/LENGTH"},
		{ROUTES "route = default nexthop via 198.51.100.2 weight 2\n", 5, "weight 1"},
		{ROUTES "route = default via 198.51.100.2 nexthop\n", 5, "via ADDRESS"},
		{ROUTES "route =\n", 5, "via ADDRESS"},
		{IFACE "pkey = 0x8001\n", 4, "'device = net_ipoib0,pkey=0x8001'"},
		{IFACE "Mode = connected\n", 4, "'device = net_ipoib0,mode=connected'"},
		{IFACE "gateway = 198.51.100.2\n", 4, "in [routes]"},
		{IFACE "mss_clamp = yes\n", 4, "in [forwarding]"},
		{"[interface a]\ndevice = 0000:3b:00.0\naddress = 198.18.0.1/24\n" SECOND
		 "device = 3b:00.0\naddress = 192.0.2.1/24\n",
		 8, "already used"},
		{SECOND "device = net_ipoib0,mode=conected\n", 5, "datagram or connected"},
		{SECOND "device = net_ipoib0,p_key=1\n", 5, "unknown devarg 'p_key'"},
		{IFACE "relay = maybe\n", 4, "auto, routed, yes or no"},
		{IFACE "source_check = yes\n", 4, "auto, strict, loose or no"},
		{IFACE "rx_descriptors = 63\n", 4, "from 64 to 32768"},
		{IFACE "rx_interrupts = auto\n", 4, "yes or no"},
		{SECOND
		 "device = net_null0\nvlan = 2\naddress = 192.0.2.1/24\nrx_interrupts = no\n",
		 5, "other settings on line 2"},
		{IFACE "arp_source = 198.51.100.2/24\n", 4, "with no length"},
		{IFACE "arp_source = 2001:db8::2\n", 4, "IPv4"},
		{IFACE "arp_source = 192.0.2.2\n", 4, "subnet of [interface eth0]"},
		{IFACE "arp_source = 198.51.100.0\n", 4, "a host's address"},
		{IFACE "arp_source = 198.51.100.255\n", 4, "a host's address"},
		{IFACE "arp_source = 198.51.100.1\n", 4, "the gateway's address on line 3"},
		{IFACE "arp_source = 198.51.100.2\narp_source = 198.51.100.3\n", 5,
		 "one on line 4"},
		{IFACE "arp_source = 198.51.100.2\ndhcp_relay = 198.51.100.2\n", 4,
		 "DHCP server on line 5"},
		{IFACE "arp_source = 198.51.100.2\n[routes]\nroute = default via 198.51.100.2\n", 4,
		 "next hop on line 6"},
		{IFACE
		 "proxy_arp = yes\narp_source = 198.51.100.2\n[interface b]\nproxy_arp = yes\n"
		 "device = net_null1\naddress = 198.51.100.2/24\n",
		 5, "the gateway's address on line 9"},
	};

	for (size_t i = 0; i < RTE_DIM(mistakes); i++)
		expect_mistake(mistakes[i].text, mistakes[i].line, mistakes[i].words);
}

static void
reads_what_people_type(void **state __rte_unused)
{
	struct config *config = good_config(
		IFACE
		"address = 2001:db8::1/64\nrelay = off\nsource_check = Off\n"
		"dhcp_relay = 198.51.100.8, 198.51.100.9 198.51.100.10\n"
		"[interface bond]\ndevice = net_bonding0\nmember = 0000:3b:00.0, 3b:00.1\n"
		"member = 0000:3c:00.0,rxq_cqe_comp_en=0\naddress = 192.0.2.1/24\nrelay = on\n"
		"[routes]\nroute = 10.0.0.7 via 198.51.100.2\n"
		"route = 2001:db8:1::7 via 2001:db8::2\n"
		"[neighbours]\nstale_time = 1.5h\nreachable_time = 1m\nprobe_interval = 0.5s\n"
		"[metrics]\nlisten = :9464\n");

	assert_int_equal(config->ifaces[0].relay, RELAY_NO);
	assert_int_equal(config->ifaces[1].relay, RELAY_YES);
	assert_int_equal(config->ifaces[0].source_check, SOURCE_CHECK_NO);
	assert_int_equal(config->ifaces[0].dhcp_server_count, 3);
	assert_string_equal(ip_addr_text(&config->ifaces[0].dhcp_servers[2].prefix.addr).text,
			    "198.51.100.10");
	assert_int_equal(config->ports[1].member_count, 3);
	assert_string_equal(config->ports[1].members[1].devargs, "3b:00.1");
	assert_string_equal(config->ports[1].members[2].devargs, "0000:3c:00.0,rxq_cqe_comp_en=0");
	assert_string_equal(ip_prefix_text(&config->routes[0].prefix).text, "10.0.0.7/32");
	assert_string_equal(ip_prefix_text(&config->routes[1].prefix).text, "2001:db8:1::7/128");
	assert_int_equal(config->neighbors.stale_ms, 5400000);
	assert_int_equal(config->neighbors.reachable_ms, 60000);
	assert_int_equal(config->neighbors.probe_interval_ms, 500);
	assert_string_equal(ip_addr_text(&config->metrics.addr).text, "0.0.0.0");
	assert_int_equal(config->metrics.port, 9464);
	config_free(config);
}

static void
times_and_netmasks_mean_the_same_in_each_spelling(void **state __rte_unused)
{
	for (int round = 0; round < 300; round++) {
		const unsigned int ms = 10 + random_below(86400000 - 10);
		const uint8_t length = 8 + random_below(25);
		const struct ip_addr mask = ip_addr_v4(htonl(~ipv4_host_mask(length)));
		struct config *config;
		char text[256];

		snprintf(text, sizeof(text),
			 IFACE "address = 10.0.0.1 %s\n[neighbors]\nstale_time = %u.%03us\n",
			 ip_addr_text(&mask).text, ms / 1000, ms % 1000);
		config = good_config(text);
		assert_int_equal(config->neighbors.stale_ms, ms);
		assert_int_equal(config->ifaces[0].addresses[1].prefix.length, length);
		config_free(config);
	}
}

#define TWO_SUBNETS "[interface ib0]\ndevice = net_ipoib0\naddress = 10.1.0.1/16 10.2.0.1/24\n"

static void
expect_arp_source(const struct config *config, const char *host, const char *source)
{
	const struct ip_addr addr = address(host);
	const struct ip_addr *found = config_iface_arp_source(&config->ifaces[0], &addr);

	assert_string_equal(found != NULL ? ip_addr_text(found).text : "", source);
}

static void
each_subnet_has_its_own_arp_source(void **state __rte_unused)
{
	struct config *one = good_config(TWO_SUBNETS "arp_source = 10.2.0.2\n");
	struct config *both = good_config(TWO_SUBNETS "arp_source = 10.2.0.2, 10.1.0.2\n");

	expect_arp_source(one, "10.2.0.77", "10.2.0.2");
	expect_arp_source(one, "10.1.7.7", "");
	expect_arp_source(both, "10.1.7.7", "10.1.0.2");
	expect_arp_source(both, "10.2.1.7", "");
	expect_arp_source(both, "a01:7::", "");
	assert_false(one->ports[0].has_arp_sources);
	assert_true(both->ports[0].has_arp_sources);
	config_free(one);
	config_free(both);
}

static void
the_keys_of_a_link_have_safe_defaults(void **state __rte_unused)
{
	struct config *plain = good_config(IFACE);
	struct config *set = good_config(IFACE "relay = routed\nsource_check = loose\n"
					       "rx_descriptors = 4096\nrx_interrupts = no\n");

	assert_true(plain->ifaces[0].relay == RELAY_AUTO && set->ifaces[0].relay == RELAY_ROUTED);
	assert_int_equal(plain->ifaces[0].source_check, SOURCE_CHECK_AUTO);
	assert_int_equal(set->ifaces[0].source_check, SOURCE_CHECK_LOOSE);
	assert_true(plain->ports[0].rx_descriptors == 0 && set->ports[0].rx_descriptors == 4096);
	assert_true(!plain->ports[0].no_interrupts && set->ports[0].no_interrupts);
	assert_false(config_port_equal(&plain->ports[0], &set->ports[0]));
	config_free(plain);
	config_free(set);
}

static bool
is_one_port(const char *left, const char *right)
{
	const char *const devargs[] = {left, right};
	struct config *configs[2];
	char text[256];
	bool equal;

	for (int i = 0; i < 2; i++) {
		snprintf(text, sizeof(text), "[interface a]\naddress = 192.0.2.1/24\ndevice = %s\n",
			 devargs[i]);
		configs[i] = good_config(text);
	}
	equal = config_port_equal(&configs[0]->ports[0], &configs[1]->ports[0]);
	assert_true(!equal || config_port_starts_connected(&configs[0]->ports[0]) ==
				      config_port_starts_connected(&configs[1]->ports[0]));
	config_free(configs[0]);
	config_free(configs[1]);
	return equal;
}

static void
a_port_is_the_same_in_each_spelling(void **state __rte_unused)
{
	assert_true(is_one_port("net_ipoib0,pkey=0x8001", "vdev:net_ipoib0, pkey = 1"));
	assert_true(is_one_port("net_ipoib0,mode=connected,port=2",
				"net_ipoib0,port=2,mode=Connected,framing=Native"));
	assert_true(is_one_port("0000:3b:00.0", "3B:00.0"));
	assert_false(is_one_port("net_ipoib0,pkey=0x8001", "net_ipoib0,pkey=8001"));
	assert_false(is_one_port("net_ipoib0", "net_ipoib0,mode=connected"));
	assert_false(is_one_port("0000:3b:00.0", "0000:3b:00.1"));
	assert_false(is_one_port("net_pcap0,iface=a", "net_pcap0,iface=A"));
}

static void
counts_lcores_as_eal_does(void **state __rte_unused)
{
	static const struct {
		const char *options;
		unsigned int count;
	} cases[] = {
		{"--no-huge", 1},
		{"-l 1-2", 2},
		{"-l7-4,9,5", 5},
		{"-c 0xf1", 5},
		{"--lcores=0@5,1@6-9", 2},
		{"--lcores (0-3,8)@(10,11),4@2,5-6", 8},
		{"-l 0-99999999999999999999", RTE_MAX_LCORE},
		{"-l", 1},
	};
	static struct eal_words words;

	for (size_t i = 0; i < RTE_DIM(cases); i++) {
		struct config *config;
		char text[256];

		snprintf(text, sizeof(text), IFACE "[eal]\noptions = %s\n", cases[i].options);
		config = good_config(text);
		assert_int_equal(eal_words_collect(&words, config, NULL, 0), 0);
		assert_int_equal(eal_words_lcore_count(&words), cases[i].count);
		config_free(config);
	}
}

static void
write_iface(FILE *out, unsigned int n)
{
	fprintf(out, "[interface e%u]\ndevice = net_null0\nvlan = %u\naddress = 198.18.%u.1/24\n",
		n, n + 1, n);
}

static void
write_address(FILE *out, unsigned int n)
{
	fprintf(out, "address = 192.0.2.%u/24\n", n + 1);
}

static void
write_route(FILE *out, unsigned int n)
{
	fprintf(out, "route = 10.%u.%u.%u/32 via 198.51.100.2\n", n >> 16, n >> 8 & 255, n & 255);
}

static void
write_next_hop(FILE *out, unsigned int n)
{
	fprintf(out, "route = 2001:db8:1::%x:%x/128 via 2001:db8::1:%x:%x\n", n >> 16, n & 0xffff,
		n >> 16, n & 0xffff);
}

static void
write_letter(FILE *out, unsigned int n __rte_unused)
{
	fputc('x', out);
}

static void
expect_limit(const char *start, void (*write_one)(FILE *, unsigned int), unsigned int limit,
	     unsigned int line)
{
	char *text;
	size_t size;
	FILE *out = open_memstream(&text, &size);

	fputs(start, out);
	for (unsigned int n = 0; n < limit; n++)
		write_one(out, n);
	fflush(out);
	/* A refusal on the very next line shows as much, and sorting so many routes takes seconds.
	 */
	if (limit < CONFIG_MAX_ROUTES) {
		char *ended;

		require(asprintf(&ended, "%s\r\n", text) > 0);
		config_free(good_config(ended));
		free(ended);
	}
	write_one(out, limit);
	fclose(out);
	expect_mistake(text, line, "at most");
	free(text);
}

static void
takes_each_limit_and_no_more(void **state __rte_unused)
{
	expect_limit("", write_iface, CONFIG_MAX_IFACES, 4 * CONFIG_MAX_IFACES + 1);
	expect_limit(IFACE, write_address, CONFIG_MAX_ADDRESSES - 1, 3 + CONFIG_MAX_ADDRESSES);
	expect_limit(ROUTES, write_route, CONFIG_MAX_ROUTES, 5 + CONFIG_MAX_ROUTES);
	expect_limit(IFACE "address = 2001:db8::1/64\n[neighbors]\nlimit = 70000\n[routes]\n",
		     write_next_hop, CONFIG_MAX_NEXT_HOPS, 8 + CONFIG_MAX_NEXT_HOPS);
	expect_limit(IFACE "[eal]\noptions=", write_letter, CONFIG_MAX_LINE - strlen("options="),
		     5);
}

static void
damaged_files_are_read_or_explained(void **state __rte_unused)
{
	unsigned int accepted = 0;

	for (int round = 0; round < 4000; round++) {
		char *text = exact_copy(clean, sizeof(clean) - 1);
		struct config_error error = {0};
		struct config *config = read_config(text, mutate(text, sizeof(clean) - 1), &error);

		if (config == NULL) {
			assert_in_range(error.line, 1, 35);
			assert_non_null(strstr(error.text, "expected"));
		} else {
			for (unsigned int i = 0; i < config->next_hop_count; i++)
				assert_in_range(config->next_hops[i].iface, 0,
						config->iface_count - 1);
			accepted++;
		}
		config_free(config);
		free(text);
	}
	assert_in_range(accepted, 20, 3600);
}

/* Linux sets the bit 0x02 on IPoIB, and has ff:fe in the middle on Ethernet. */
static void
the_link_local_address_is_none_that_a_kernel_makes(void **state __rte_unused)
{
	struct ip_addr last = {0};

	for (unsigned int host = 1; host < 200; host++) {
		char text[256];
		struct config *config;
		struct ip_addr own;

		snprintf(text, sizeof(text), IFACE "address = 2001:db8::%x/64\n", host);
		config = good_config(text);
		own = config->ifaces[0].addresses[2].prefix.addr;
		assert_true(ip_is_link_local(&own) && !ip_addr_equal(&own, &last));
		assert_true((own.bytes[8] & 0x02) == 0 && own.bytes[11] != 0xff);
		last = own;
		config_free(config);
	}
}

static void
spreads_queues_by_numa_node_or_as_configured(void **state __rte_unused)
{
	struct poller pollers[] = {{2, 0, 0}, {3, 0, 0}, {10, 1, 0}, {11, 1, 0}};
	struct config_port port = {.device.name = (char[]){"net_null0"}, .iface_name = "eth0"};
	uint8_t chosen[CONFIG_MAX_QUEUES];

	assert_int_equal(queues_assign(&port, &(struct queue_limits){1, 16, 0}, pollers, 4, chosen),
			 2);
	assert_memory_equal(chosen, "\2\3", 2);
	for (int turn = 0; turn < 2; turn++) {
		assert_int_equal(
			queues_assign(&port, &(struct queue_limits){0, 1, 0}, pollers, 4, chosen),
			1);
		assert_int_equal(chosen[0], turn);
	}
	assert_int_equal(queues_assign(&port, &(struct queue_limits){SOCKET_ID_ANY, 16, 0}, pollers,
				       4, chosen),
			 4);
	port.queues = 3;
	port.lcores[port.lcore_count++] = 11;
	port.lcores[port.lcore_count++] = 2;
	assert_int_equal(queues_assign(&port, &(struct queue_limits){1, 16, 0}, pollers, 4, chosen),
			 3);
	assert_memory_equal(chosen, "\3\0\3", 3);
	assert_int_equal(queues_assign(&port, &(struct queue_limits){1, 2, 0}, pollers, 4, chosen),
			 -1);
	assert_int_equal(queues_assign(&port, &(struct queue_limits){1, 16, 0}, pollers, 3, chosen),
			 -1);
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(reads_a_clean_file),
		cmocka_unit_test(reads_files_as_people_save_them),
		cmocka_unit_test(names_the_line_of_each_mistake),
		cmocka_unit_test(reads_what_people_type),
		cmocka_unit_test(times_and_netmasks_mean_the_same_in_each_spelling),
		cmocka_unit_test(each_subnet_has_its_own_arp_source),
		cmocka_unit_test(the_keys_of_a_link_have_safe_defaults),
		cmocka_unit_test(a_port_is_the_same_in_each_spelling),
		cmocka_unit_test(counts_lcores_as_eal_does),
		cmocka_unit_test(takes_each_limit_and_no_more),
		cmocka_unit_test(damaged_files_are_read_or_explained),
		cmocka_unit_test(the_link_local_address_is_none_that_a_kernel_makes),
		cmocka_unit_test(spreads_queues_by_numa_node_or_as_configured),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
