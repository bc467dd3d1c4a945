/* SPDX-License-Identifier: BSD-3-Clause */

#include "ip.h"

#include <arpa/inet.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

int
ip_addr_parse(const char *text, struct ip_addr *addr)
{
	*addr = (struct ip_addr){.family = strchr(text, ':') != NULL ? AF_INET6 : AF_INET};
	return inet_pton(addr->family, text, addr->bytes) == 1 ? 0 : -EINVAL;
}

static int
parse_netmask(const char *text, struct ip_prefix *prefix)
{
	struct ip_addr mask;

	if (ip_addr_parse(text, &mask) < 0 || ip_is_v6(&mask) || ip_is_v6(&prefix->addr))
		return -EINVAL;
	prefix->length = __builtin_popcount(mask.v4);
	return rte_be_to_cpu_32(mask.v4) == ~ipv4_host_mask(prefix->length) ? 0 : -EINVAL;
}

int
ip_prefix_parse(const char *text, struct ip_prefix *prefix)
{
	size_t addr_size = strcspn(text, "/");
	char addr[INET6_ADDRSTRLEN];
	const char *digits;
	unsigned long length;
	int ret;

	if (addr_size >= sizeof(addr))
		return -EINVAL;
	memcpy(addr, text, addr_size);
	addr[addr_size] = '\0';
	ret = ip_addr_parse(addr, &prefix->addr);
	if (ret < 0)
		return ret;
	if (text[addr_size] != '/')
		return -EINVAL;
	digits = text + addr_size + 1;
	if (digits[0] == '\0' || digits[strspn(digits, "0123456789")] != '\0')
		return parse_netmask(digits, prefix);
	length = strtoul(digits, NULL, 10);
	if (length > ip_bits(&prefix->addr))
		return -EINVAL;
	prefix->length = length;
	return 0;
}

struct ip_text
ip_addr_text(const struct ip_addr *addr)
{
	struct ip_text out = {""};

	inet_ntop(addr->family, addr->words, out.text, sizeof(out.text));
	return out;
}

struct ip_text
ip_prefix_text(const struct ip_prefix *prefix)
{
	struct ip_text out = ip_addr_text(&prefix->addr);
	size_t used = strlen(out.text);

	snprintf(out.text + used, sizeof(out.text) - used, "/%u", prefix->length);
	return out;
}

int
ip_addr_compare(const struct ip_addr *a, const struct ip_addr *b)
{
	if (a->family != b->family)
		return a->family < b->family ? -1 : 1;
	return memcmp(a->words, b->words, sizeof(a->words));
}

int
ip_prefix_compare(const struct ip_prefix *a, const struct ip_prefix *b)
{
	int order = ip_addr_compare(&a->addr, &b->addr);

	return order != 0 ? order : a->length - b->length;
}

static rte_be32_t
host_bits(const struct ip_prefix *prefix, int word)
{
	int length = prefix->length - word * BITS_IN_IPV4;

	if (length >= BITS_IN_IPV4)
		return 0;
	return rte_cpu_to_be_32(ipv4_host_mask(length > 0 ? length : 0));
}

bool
ip_prefix_contains(const struct ip_prefix *prefix, const struct ip_addr *addr)
{
	if (addr->family != prefix->addr.family)
		return false;
	for (int word = 0; word * BITS_IN_IPV4 < prefix->length; word++) {
		if (((addr->words[word] ^ prefix->addr.words[word]) & ~host_bits(prefix, word)) !=
		    0)
			return false;
	}
	return true;
}

struct ip_prefix
ip_prefix_network(const struct ip_prefix *prefix)
{
	struct ip_prefix network = *prefix;

	for (int word = 0; word < BITS_IN_IPV6 / BITS_IN_IPV4; word++)
		network.addr.words[word] &= ~host_bits(prefix, word);
	return network;
}

bool
ip_prefix_broadcast(const struct ip_prefix *prefix, struct ip_addr *broadcast)
{
	*broadcast = ip_addr_v4(prefix->addr.v4 | host_bits(prefix, 0));
	return !ip_is_v6(&prefix->addr) && prefix->length < BITS_IN_IPV4 - 1;
}

bool
ip_prefix_is_broadcast(const struct ip_prefix *prefix, const struct ip_addr *addr)
{
	struct ip_addr broadcast;

	return ip_prefix_broadcast(prefix, &broadcast) && ip_addr_equal(addr, &broadcast);
}
