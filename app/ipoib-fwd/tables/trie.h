/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_TRIE_H
#define FWD_TABLES_TRIE_H

/*
 * Longest-prefix matching for either family: a root that the address's first bytes index, and a
 * node for each further byte. It is built once and then only read.
 *
 * rte_fib would take 32 MiB for each tenant and family, and hides its entries from the vector
 * loop. Here an entry is stored as its difference from the default route's. So the root is mostly
 * pages that were never written, which take no memory.
 */

#include "ip.h"

#define TRIE_CHILD 0x80000000u /* the rest of such an entry is where a node starts in nodes */
#define TRIE_NODE_SIZE 256
#define TRIE_IPV4_ROOT_BYTES 3
#define TRIE_IPV6_ROOT_BYTES 2
#define TRIE_MAX_MIB 1024 /* of nodes */
#define TRIE_NODES_PER_MIB ((1 << 20) / (TRIE_NODE_SIZE * sizeof(uint32_t)))

struct trie {
	uint32_t *root;
	uint32_t *nodes;
	uint32_t fallback; /* the value of the default route */
	uint32_t root_bytes;
	uint32_t node_count;
	uint32_t node_room;
};

/* These return 0 or -ENOMEM. A value must not have TRIE_CHILD set. */
int trie_init(struct trie *trie, uint32_t family, uint32_t fallback, size_t expected_prefixes);
/* Overwrites what the prefix covers, so add shorter prefixes before longer ones. */
int trie_add(struct trie *trie, const struct ip_prefix *prefix, uint32_t value);
/* The most nodes that a prefix adds to a trie that holds another, which may be NULL. */
uint32_t trie_nodes_for(const struct ip_prefix *prefix, const struct ip_prefix *held);
/* Maps the unwritten pages, so that no lcore meets a page fault. */
void trie_finish(struct trie *trie);
void trie_free(struct trie *trie);

/* The address is in host byte order. */
static inline uint32_t
trie_lookup_ipv4(const struct trie *trie, uint32_t addr)
{
	uint32_t entry = trie->root[addr >> 8];

	if (entry & TRIE_CHILD)
		entry = trie->nodes[entry - TRIE_CHILD + (uint8_t)addr];
	return entry ^ trie->fallback;
}

static inline uint32_t
trie_lookup_ipv6(const struct trie *trie, const uint8_t *addr)
{
	uint32_t entry = trie->root[addr[0] << 8 | addr[1]];

	for (addr += TRIE_IPV6_ROOT_BYTES; entry & TRIE_CHILD; addr++)
		entry = trie->nodes[entry - TRIE_CHILD + *addr];
	return entry ^ trie->fallback;
}

static inline uint32_t
trie_lookup(const struct trie *trie, const struct ip_addr *addr)
{
	if (ip_is_v6(addr))
		return trie_lookup_ipv6(trie, addr->bytes);
	return trie_lookup_ipv4(trie, rte_be_to_cpu_32(addr->v4));
}

#endif /* FWD_TABLES_TRIE_H */
