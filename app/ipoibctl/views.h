/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIBCTL_VIEWS_H
#define IPOIBCTL_VIEWS_H

/* How each command's rows are shown to people. */

#include <jansson.h>

#include "table.h"

struct view {
	const char *command;
	const char *headings[TABLE_MAX_COLUMNS + 1];
	void (*add_row)(struct table *table, json_t *row);
};

/* NULL if there is no such command. */
const struct view *view_find(const char *command);

#endif /* IPOIBCTL_VIEWS_H */
