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
	struct in6_addr v6;
	struct in_addr v4;

	if (inet_pton(AF_INET, text, &v4) != 1)
		return inet_pton(AF_INET6, text, &v6) == 1 ? -EAFNOSUPPORT : -EINVAL;
	*addr = ip_addr_v4(v4.s_addr);
	return 0;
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
		return -EINVAL;
	length = strtoul(digits, NULL, 10);
	if (length > IPV4_BITS)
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
host_bits(const struct ip_prefix *prefix)
{
	return rte_cpu_to_be_32(ipv4_host_mask(prefix->length));
}

bool
ip_prefix_contains(const struct ip_prefix *prefix, const struct ip_addr *addr)
{
	return addr->family == prefix->addr.family &&
	       ((addr->v4 ^ prefix->addr.v4) & ~host_bits(prefix)) == 0;
}

struct ip_prefix
ip_prefix_network(const struct ip_prefix *prefix)
{
	return (struct ip_prefix){ip_addr_v4(prefix->addr.v4 & ~host_bits(prefix)), prefix->length};
}

bool
ip_prefix_broadcast(const struct ip_prefix *prefix, struct ip_addr *broadcast)
{
	*broadcast = ip_addr_v4(prefix->addr.v4 | host_bits(prefix));
	return prefix->length < IPV4_BITS - 1;
}

bool
ip_prefix_is_broadcast(const struct ip_prefix *prefix, const struct ip_addr *addr)
{
	struct ip_addr broadcast;

	return ip_prefix_broadcast(prefix, &broadcast) && ip_addr_compare(addr, &broadcast) == 0;
}
