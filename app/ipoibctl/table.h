/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIBCTL_TABLE_H
#define IPOIBCTL_TABLE_H

/*
 * Text in aligned columns. Cells are added row by row, from left to right. A long table is printed
 * in parts as it grows, and a column may then widen from one part to the next.
 */

#include <stddef.h>

#define TABLE_MAX_COLUMNS 12

struct table {
	size_t columns;
	size_t widths[TABLE_MAX_COLUMNS];
	size_t count;
	size_t room;
	char **cells;
};

/* The headings end with NULL. These functions end the program if memory is short. */
void table_begin(struct table *table, const char *const *headings);
void table_add(struct table *table, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* Prints the rows that remain. */
void table_print(const struct table *table);
void table_free(struct table *table);

#endif /* IPOIBCTL_TABLE_H */
