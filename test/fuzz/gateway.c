/* SPDX-License-Identifier: BSD-3-Clause */

#include "target.h"

extern const struct fuzz_target packets_target, config_target, control_target, netlink_target;

const struct fuzz_target *const fuzz_targets[] = {&packets_target, &config_target, &control_target,
						  &netlink_target, NULL};
