/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CHECK_CHECK_H
#define FWD_CHECK_CHECK_H

/* The report of --check: whatever would keep the gateway from starting on this machine. */

#include "eal_words.h"

/* Prints a line for each finding, with the cure for a fault. Returns the number of faults. */
unsigned int check_machine(const struct config *config, const struct eal_words *given,
			   const char *socket_path);

#endif /* FWD_CHECK_CHECK_H */
