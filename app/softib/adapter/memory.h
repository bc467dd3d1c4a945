/* SPDX-License-Identifier: BSD-3-Clause */
/* Protection domains, memory regions and their keys. */
#ifndef SOFTIB_MEMORY_H
#define SOFTIB_MEMORY_H

#include <sys/uio.h>

#include "strict.h"

#define MAX_SEGMENTS 128 /* on any kind of adapter */

/* The memory that a WQE names, as a stream of bytes. */
struct segments {
	struct iovec parts[MAX_SEGMENTS];
	unsigned int count;
	unsigned int next;
	uint64_t length; /* of what remains */
};

static inline void
segments_clear(struct segments *segments)
{
	segments->count = segments->next = segments->length = 0;
}

static inline void
segments_add(struct segments *segments, struct iovec part)
{
	segments->parts[segments->count++] = part;
	segments->length += part.iov_len;
}

/* Each moves on by that many bytes, which must remain. */
void segments_skip(struct segments *segments, size_t length);
void segments_read(struct segments *segments, uint8_t *bytes, size_t length);
void segments_write(struct segments *segments, const uint8_t *bytes, size_t length);

/* Checks a data segment of the WQE in the evidence, and returns the memory that it names. */
struct iovec memory_resolve(struct context *context, struct ibv_sge segment, bool writing,
			    struct evidence wqe);

#endif
