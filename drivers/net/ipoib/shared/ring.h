/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIB_RING_H
#define IPOIB_RING_H

#include <rte_malloc.h>
#include <rte_ring.h>

/*
 * A ring for `size - 1` elements, to be freed with rte_free(). Unlike rte_ring_create() this needs
 * no unique name and uses up none of EAL's memzones.
 */
static inline struct rte_ring *
ipoib_ring_create(unsigned int element_size, unsigned int size, unsigned int flags, int socket)
{
	struct rte_ring *ring =
		rte_zmalloc_socket("ipoib_ring", rte_ring_get_memsize_elem(element_size, size),
				   RTE_CACHE_LINE_SIZE, socket);

	if (ring != NULL)
		rte_ring_init(ring, "ipoib", size, flags);
	return ring;
}

#endif /* IPOIB_RING_H */
