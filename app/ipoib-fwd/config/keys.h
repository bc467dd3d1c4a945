/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_KEYS_H
#define FWD_CONFIG_KEYS_H

/* The sections and keys that a file may have, and how each value is read. */

#include "config/config.h"

#define SECTION_MAX_KEYS 8

struct parser {
	struct config *config;
	struct config_error *error;
	unsigned int line;
	const char *key;
	struct config_iface *iface; /* whose section is being read */
	unsigned int route_room;
};

struct key {
	const char *name;
	int (*parse)(struct parser *parser, char *value);
	bool repeatable;
};

struct section {
	const char *name;
	struct key keys[SECTION_MAX_KEYS + 1]; /* ends with a nameless one */
};

enum section_id {
	SECTION_EAL,
	SECTION_INTERFACE,
	SECTION_ROUTES,
	SECTION_NEIGHBORS,
	SECTION_FORWARDING,
	SECTION_COUNT,
};

extern const struct section config_sections[SECTION_COUNT];

#endif /* FWD_CONFIG_KEYS_H */
