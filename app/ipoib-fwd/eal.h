/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_EAL_H
#define FWD_EAL_H

#include "config/config.h"

/*
 * Starts EAL with the config's options, then the command line's, and defaults for what neither
 * says. Logs the cause if it returns -1.
 */
int eal_start(const struct config *config, char *program, char **options, int option_count);

struct eal_needs {
	bool hugepages;
	unsigned long mib; /* what the options ask for, or else an estimate */
};

/* What starting with these options would take. */
struct eal_needs eal_needs(const struct config *config, char **options, int option_count);

/* Logs that EAL's memory is too small for something, and how to get more. Returns -1. */
int eal_out_of_memory(const char *what);

/* Sends what this thread logs, through DPDK too, to a file; or with NULL to the log again. */
void eal_divert_log(FILE *file);

#endif /* FWD_EAL_H */
