/* SPDX-License-Identifier: BSD-3-Clause */

#include "table.h"

#include <ctype.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "log.h"

#define COLUMN_GAP 2
#define ROWS_PER_PART 8192

static void
out_of_memory(void)
{
	log_line("out of memory");
	exit(EXIT_FAILURE);
}

static void
free_cells(struct table *table)
{
	while (table->count > 0)
		free(table->cells[--table->count]);
}

void
table_begin(struct table *table, const char *const *headings)
{
	*table = (struct table){.columns = 1};
	while (headings[table->columns] != NULL)
		table->columns++;
	for (size_t i = 0; i < table->columns; i++)
		table_add(table, "%s", headings[i]);
}

void
table_add(struct table *table, const char *format, ...)
{
	size_t *width = &table->widths[table->count % table->columns];
	va_list args;
	char *cell;
	int length;

	if (table->count == ROWS_PER_PART * table->columns) {
		table_print(table);
		free_cells(table);
	}
	if (table->count == table->room) {
		table->room = 2 * table->room + TABLE_MAX_COLUMNS;
		table->cells = reallocarray(table->cells, table->room, sizeof(*table->cells));
	}
	va_start(args, format);
	length = vasprintf(&cell, format, args);
	va_end(args);
	if (table->cells == NULL || length < 0)
		out_of_memory();
	/* Text from the socket must not steer the terminal. */
	for (char *c = cell; *c != '\0'; c++) {
		if (iscntrl((unsigned char)*c))
			*c = '?';
	}
	if ((size_t)length > *width)
		*width = length;
	table->cells[table->count++] = cell;
}

void
table_print(const struct table *table)
{
	for (size_t i = 0; i < table->count; i++) {
		size_t column = i % table->columns;

		if (column + 1 == table->columns)
			puts(table->cells[i]);
		else
			printf("%-*s", (int)table->widths[column] + COLUMN_GAP, table->cells[i]);
	}
}

void
table_free(struct table *table)
{
	free_cells(table);
	free(table->cells);
}
