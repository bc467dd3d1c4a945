/* SPDX-License-Identifier: BSD-3-Clause */
/* What the kernel would allow this process: its mappings, limits and capabilities. */
#ifndef SOFTIB_HOST_H
#define SOFTIB_HOST_H

#include "context.h"

bool host_capable(unsigned int capability);

/*
 * Stands in for pinning an object's memory and its doorbell record, if it has one. Nothing is
 * pinned or touched. Returns 0, -EFAULT, -EINVAL, -EPERM or -ENOMEM as ib_umem_get() would.
 */
int host_pin(struct context *context, struct object *object, uint64_t address, uint64_t length,
	     bool writable);
void host_unpin(struct context *context, struct object *object);

#endif
