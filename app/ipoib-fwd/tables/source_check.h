/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_SOURCE_CHECK_H
#define FWD_TABLES_SOURCE_CHECK_H

/* Whether a packet's source address may arrive on an interface (RFC 3704). For any thread. */

#include "config/config.h"
#include "counters.h"

#define SOURCE_RANGES 16

struct iface;
struct plan;

/* An address of either version as a number. */
__extension__ typedef unsigned __int128 ip_number_t;

/*
 * Ranges in which an interface accepts every source: its own subnets first, and then the widest
 * others. They spare most packets a second route lookup. Only source_check() can refuse a source.
 */
struct source_ranges {
	unsigned int ipv4_count;
	unsigned int ipv6_count;
	struct ipv4_range {
		uint32_t first;
		uint32_t span; /* the last address less the first */
	} ipv4[SOURCE_RANGES];
	struct ipv6_range {
		ip_number_t first;
		ip_number_t span;
	} ipv6[SOURCE_RANGES];
};

void source_ranges_build(struct source_ranges *ranges, const struct config *config,
			 const struct config_iface *iface);

/* DROP_NONE, or why the source is refused. A link-local one is good only for the gateway itself. */
enum drop source_check(const struct plan *plan, const struct iface *in,
		       const struct ip_addr *source, bool is_forwarded);

static inline ip_number_t
ipv6_number(const uint8_t *addr)
{
	rte_be64_t halves[2];

	memcpy(halves, addr, sizeof(halves));
	return (ip_number_t)rte_be_to_cpu_64(halves[0]) << 64 | rte_be_to_cpu_64(halves[1]);
}

static inline bool
source_ranges_have_ipv4(const struct source_ranges *ranges, rte_be32_t source)
{
	for (unsigned int i = 0; i < ranges->ipv4_count; i++) {
		if (rte_be_to_cpu_32(source) - ranges->ipv4[i].first <= ranges->ipv4[i].span)
			return true;
	}
	return false;
}

static inline bool
source_ranges_have_ipv6(const struct source_ranges *ranges, const uint8_t *source)
{
	for (unsigned int i = 0; i < ranges->ipv6_count; i++) {
		if (ipv6_number(source) - ranges->ipv6[i].first <= ranges->ipv6[i].span)
			return true;
	}
	return false;
}

#endif /* FWD_TABLES_SOURCE_CHECK_H */
