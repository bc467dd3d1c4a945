/* SPDX-License-Identifier: BSD-3-Clause */

#include "tables/trie.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include <rte_common.h>

#define NODE_BYTES (TRIE_NODE_SIZE * sizeof(uint32_t))
/* From here on the TLB matters more than the memory that huge pages waste. */
#define PREFIXES_FOR_HUGE_PAGES 4096

static size_t
root_size(const struct trie *trie)
{
	return sizeof(*trie->root) << 8 * trie->root_bytes;
}

int
trie_init(struct trie *trie, uint32_t family, uint32_t fallback, size_t expected_prefixes)
{
	void *root;

	*trie = (struct trie){
		.fallback = fallback,
		.root_bytes = family == AF_INET6 ? TRIE_IPV6_ROOT_BYTES : TRIE_IPV4_ROOT_BYTES,
	};
	root = mmap(NULL, root_size(trie), PROT_READ | PROT_WRITE,
		    MAP_PRIVATE | MAP_ANONYMOUS | MAP_NORESERVE, -1, 0);
	if (root == MAP_FAILED)
		return -ENOMEM;
	madvise(root, root_size(trie),
		expected_prefixes >= PREFIXES_FOR_HUGE_PAGES ? MADV_HUGEPAGE : MADV_NOHUGEPAGE);
	trie->root = root;
	return 0;
}

/* Makes room for all the nodes that one prefix can need, so that they do not move meanwhile. */
static int
reserve_nodes(struct trie *trie)
{
	size_t room = 2 * trie->node_room + BYTES_IN_IPV6;
	uint32_t *nodes;

	if (trie->node_count + BYTES_IN_IPV6 <= trie->node_room)
		return 0;
	if (trie->node_room * NODE_BYTES >= (size_t)TRIE_MAX_MIB << 20)
		return -ENOMEM;
	room = RTE_MIN(room, ((size_t)TRIE_MAX_MIB << 20) / NODE_BYTES + BYTES_IN_IPV6);
	nodes = reallocarray(trie->nodes, room, NODE_BYTES);
	if (nodes == NULL)
		return -ENOMEM;
	trie->nodes = nodes;
	trie->node_room = room;
	return 0;
}

static void
fill(uint32_t *entries, size_t count, uint32_t entry)
{
	for (size_t i = 0; i < count; i++)
		entries[i] = entry;
}

static uint32_t *
child_of(struct trie *trie, uint32_t *entry)
{
	if ((*entry & TRIE_CHILD) == 0) {
		uint32_t start = trie->node_count++ * TRIE_NODE_SIZE;

		fill(trie->nodes + start, TRIE_NODE_SIZE, *entry);
		*entry = TRIE_CHILD + start;
	}
	return trie->nodes + (*entry - TRIE_CHILD);
}

int
trie_add(struct trie *trie, const struct ip_prefix *prefix, uint32_t value)
{
	const uint8_t *bytes = prefix->addr.bytes;
	uint32_t *entry, index = 0, used;

	if (reserve_nodes(trie) < 0)
		return -ENOMEM;
	for (used = 0; used < trie->root_bytes; used++)
		index = index << 8 | bytes[used];
	for (entry = trie->root + index; 8 * used < prefix->length; used++)
		entry = child_of(trie, entry) + bytes[used];
	fill(entry, (size_t)1 << (8 * used - prefix->length), value ^ trie->fallback);
	return 0;
}

uint32_t
trie_nodes_for(const struct ip_prefix *prefix, const struct ip_prefix *held)
{
	uint32_t used = ip_is_v6(&prefix->addr) ? TRIE_IPV6_ROOT_BYTES : TRIE_IPV4_ROOT_BYTES;
	uint32_t nodes = 0;

	for (; 8 * used < prefix->length; used++)
		nodes += held == NULL || 8 * used >= held->length ||
			 memcmp(prefix->addr.bytes, held->addr.bytes, used) != 0;
	return nodes;
}

void
trie_finish(struct trie *trie)
{
	/* A kernel before 5.14 refuses this, and maps each page when it is first read. */
	madvise(trie->root, root_size(trie), MADV_POPULATE_READ);
}

void
trie_free(struct trie *trie)
{
	if (trie->root != NULL)
		munmap(trie->root, root_size(trie));
	free(trie->nodes);
}
