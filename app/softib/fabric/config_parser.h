/* SPDX-License-Identifier: BSD-3-Clause */
/* Between the parts of the fabric file's reader. What returns false has set the error. */
#ifndef SOFTIB_CONFIG_PARSER_H
#define SOFTIB_CONFIG_PARSER_H

#include "config.h"

#define MAX_KEYS 24 /* more than a section has */

struct parser {
	struct fabric_config *config;
	FILE *file;
	const char *file_name;
	char *error;
	char *line;
	size_t line_room;
	unsigned int line_number;
	bool in_fabric, seen_fabric;
	struct node_config *node;
	char keys[MAX_KEYS][NAME_SIZE]; /* those set so far in this section */
	unsigned int key_count;
};

PRINTF_LIKE(2, 3)
bool reject(struct parser *parser, const char *format, ...);
bool was_set(const struct parser *parser, const char *key);

void add_default_nodes(struct fabric_config *config);
bool begin_node(struct parser *parser, const char *name);
bool set_fabric_key(struct parser *parser, const char *key, const char *value);
bool set_node_key(struct parser *parser, const char *key, const char *value);

/* Once a section has ended, and once the file has. */
bool finish_node(struct parser *parser);
bool finish_fabric(struct parser *parser);

#endif
