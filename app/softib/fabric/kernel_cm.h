/* SPDX-License-Identifier: BSD-3-Clause */
/* Linux's ib_cm, loaded but with no listener and no connection. No I/O happens here. */
#ifndef SOFTIB_KERNEL_CM_H
#define SOFTIB_KERNEL_CM_H

#include <stdbool.h>
#include <stdint.h>

#include <infiniband/umad_types.h>

/* Tells whether ib_cm's agent has one of these methods, given as a set of the first 64. */
bool kernel_cm_claims(unsigned int class, unsigned int version, uint64_t methods);

/* Turns a CM message into its answer. Returns false if it gets none. */
bool kernel_cm_answer(struct umad_packet *mad);

#endif
