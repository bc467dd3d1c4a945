/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_TABLES_MERGE_H
#define FWD_TABLES_MERGE_H

/* A config as it would be if its file held the mirror's addresses and routes too. */

#include "tables/mirror.h"

#define MERGER_NAMED_SKIPS 16

struct merger_skip {
	struct ip_prefix prefix;
	bool is_address;
	const char *reason;
};

struct merger_skips {
	unsigned int count;
	unsigned int named_count;
	struct merger_skip named[MERGER_NAMED_SKIPS];
};

struct merger {
	struct config config; /* its strings are the written config's */
	unsigned int addresses; /* these count what was taken from the mirror */
	unsigned int routes;
	struct merger_skips skipped; /* where the gateway cannot do as the kernel would */
	struct merger_skips ignored; /* routes that are for the kernel's own packets */
};

/* Needs a config that has a twin. NULL if memory is short. */
struct merger *merger_create(const struct config *written, const struct mirror *mirror);
void merger_free(struct merger *merger);

/* A copy with the mirror's present addresses, for free(). It borrows the routes. May give NULL. */
struct merger *merger_readdress(const struct merger *merger, const struct config *written,
				const struct mirror *mirror);

#endif /* FWD_TABLES_MERGE_H */
