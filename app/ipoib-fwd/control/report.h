/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONTROL_REPORT_H
#define FWD_CONTROL_REPORT_H

/* The gateway's state as JSON. These read without locks, and so never hold up an lcore. */

#include <jansson.h>

#include "gateway.h"

/* Rows are written one by one, because a tree of them all would be ten times the text's size. */
struct report {
	FILE *out;
	size_t rows;
	bool failed;
};

/* Writes a row and frees it. NULL stands for a row that memory was too short for. */
void report_add(struct report *report, json_t *row);

void report_interfaces(const struct gateway *gateway, struct report *report);
void report_neighbors(const struct gateway *gateway, struct report *report);
void report_routes(const struct gateway *gateway, struct report *report);
void report_stats(const struct gateway *gateway, struct report *report);

#endif /* FWD_CONTROL_REPORT_H */
