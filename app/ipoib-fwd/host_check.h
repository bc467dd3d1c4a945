/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_CHECK_H
#define FWD_HOST_CHECK_H

/* The report of --check on what this machine lacks. */

#include "eal.h"

/* Prints a line for each finding, with the cure for a fault. Returns the number of faults. */
unsigned int host_check(const struct config *config, struct eal_needs needs);

#endif /* FWD_HOST_CHECK_H */
