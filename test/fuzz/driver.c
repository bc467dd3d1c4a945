/* SPDX-License-Identifier: BSD-3-Clause */

#include "target.h"

extern const struct fuzz_target ether_target, sa_target, cm_target, devargs_target;

const struct fuzz_target *const fuzz_targets[] = {&ether_target, &sa_target, &cm_target,
						  &devargs_target, NULL};
