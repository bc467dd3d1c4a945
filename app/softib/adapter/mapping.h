/* SPDX-License-Identifier: BSD-3-Clause */
/* Memory that the adapter provides for an object, and that the application maps from the device. */
#ifndef SOFTIB_MAPPING_H
#define SOFTIB_MAPPING_H

#include "context.h"

/* Returns the file that is to hold a context's mappings, or a negative errno. */
int mapping_open(void);

/* Gives the object zeroed memory. Returns 0 or a negative errno. */
int mapping_create(struct context *context, struct object *object, size_t size);
void mapping_destroy(struct context *context, struct object *object);

/* What the application is to pass to mmap(). */
uint64_t mapping_offset(const struct object *object);

/* Returns the descriptor to map at that same offset, or -EINVAL. */
int mapping_backing(const struct context *context, off_t offset, size_t length);

#endif
