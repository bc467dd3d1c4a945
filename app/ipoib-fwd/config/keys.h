/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CONFIG_KEYS_H
#define FWD_CONFIG_KEYS_H

/* The sections and keys that a file may have, and how each value is read. */

#include "config/config.h"
#include "config/intern.h"
#include "config/syntax.h"

#define SECTION_MAX_KEYS 24

struct parser {
	struct config *config;
	struct config_error *error;
	unsigned int line;
	const char *key;
	struct config_iface *iface; /* whose section is being read */
	unsigned int table; /* whose routes are being read */
	unsigned int route_room;
	struct intern next_hops;
	struct intern hop_sets;
};

struct key {
	const char *name;
	int (*parse)(struct parser *parser, char *value);
	bool repeatable;
};

struct section {
	const char *name;
	/* Takes what follows the name in the title. NULL if nothing may. */
	int (*begin)(struct parser *parser, const char *argument);
	struct key keys[SECTION_MAX_KEYS + 1]; /* ends with a nameless one */
};

extern const struct section eal_section, iface_section, routes_section, neighbors_section,
	forwarding_section, metrics_section, host_section;

/* These describe a mistake on the present line, and yield -EINVAL. */
#define parser_mistake(p, ...) config_mistake((p)->error, (p)->line, __VA_ARGS__)
#define parser_expected(p, what, found) \
	parser_mistake(p, "%s: expected %s, found '%.80s'", (p)->key, what, found)
#define parser_over_limit(p, limit, things) \
	parser_mistake(p, "expected at most %d %s", limit, things)
#define parser_out_of_memory(p) parser_mistake(p, "out of memory")

/* A prefix as one word, whether or not its netmask was a word of its own. */
struct prefix_words {
	char text[81];
};

/* These move *rest past what they take. At its end a word is empty. */
char *take_word(char **rest);
bool take_keyword(char **rest, const char *keyword);
struct prefix_words take_prefix(char **rest);

/* Values of several keys. Each returns 0 or -EINVAL. */
int parse_number(struct parser *p, const char *value, uint32_t min, uint32_t max, uint32_t *out);
int parse_duration(struct parser *p, const char *value, uint32_t min_ms, uint32_t max_ms,
		   uint32_t *ms);
int parse_switch(struct parser *p, const char *value, bool *on);
/* At least one item, with commas or blanks between them. */
int parse_list(struct parser *p, char *value, int (*parse_item)(struct parser *p, char **rest));
/* Gives the device's link type, or -EINVAL. */
int parse_devargs(struct parser *p, char *value, struct config_device *device);
int parse_name(struct parser *p, const char *form, const char *value, struct config_name *name);
/* A table comes to exist by being named. */
int parse_table(struct parser *p, const char *form, const char *value, unsigned int *table);

#endif /* FWD_CONFIG_KEYS_H */
