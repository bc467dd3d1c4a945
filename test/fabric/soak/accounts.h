/* SPDX-License-Identifier: BSD-3-Clause */
/* Holds the application's counts and the driver's against the adapter's own. */
#ifndef SOAK_ACCOUNTS_H
#define SOAK_ACCOUNTS_H

#include "node.h"

/* For a stopped port. Fails unless each packet, in either direction, is counted exactly once. */
void accounts_check(const struct node *node);
/* Just before its adapter is removed. Sends that the driver cannot confirm may then count twice. */
void accounts_expect_removal(const struct node *node);
/* Checks a port's accounts for the last time, and adds them to the totals. */
void accounts_close(const struct node *node);

/* An xstat of all ports whose accounts are closed. */
uint64_t accounts_total(const char *name);
void accounts_print(void);

#endif /* SOAK_ACCOUNTS_H */
