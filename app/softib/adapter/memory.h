/* SPDX-License-Identifier: BSD-3-Clause */
/* Protection domains, memory regions and their keys. */
#ifndef SOFTIB_MEMORY_H
#define SOFTIB_MEMORY_H

#include <sys/uio.h>

#include "strict.h"

/* Checks a data segment of the WQE in the evidence, and returns the memory that it names. */
struct iovec memory_resolve(struct context *context, const struct mlx5_wqe_data_seg *segment,
			    bool writing, struct evidence wqe);

#endif
