/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_EAL_H
#define FWD_EAL_H

#include "eal_words.h"

/* Starts EAL with those options, and defaults for what they do not say. Logs the cause of a -1. */
int eal_start(const struct config *config, char *program, const struct eal_words *given);

/* Adds one lcore unless a list is given. Left alone, EAL would poll on every CPU of the machine. */
void eal_limit_lcores(struct eal_words *words, const struct eal_words *given);

/* What it takes under --no-huge, unless -m is given. */
unsigned long eal_default_mib(const struct config *config, const struct eal_words *given);

/* Logs that EAL's memory is too small for something, and how to get more. Returns -1. */
int eal_out_of_memory(const char *what);

/* Sends what this thread logs, through DPDK too, to a file; or with NULL to the log again. */
void eal_divert_log(FILE *file);

/* The second gives the earliest errors and warnings of DPDK in this thread since the first. */
void eal_forget_messages(void);
const char *eal_messages(void);

#endif /* FWD_EAL_H */
