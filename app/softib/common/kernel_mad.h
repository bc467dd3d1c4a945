/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's umad ABI. libibumad's headers use one of its names for a structure of their own. */
#ifndef SOFTIB_KERNEL_MAD_H
#define SOFTIB_KERNEL_MAD_H

#include <infiniband/umad_types.h>

#define ib_user_mad kernel_mad
#include <rdma/ib_user_mad.h>
#undef ib_user_mad

#endif
