/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of value that several keys take. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "config/keys.h"

#define MS_PER_S 1000

int
parse_number(struct parser *p, const char *value, uint32_t min, uint32_t max, uint32_t *out)
{
	char *end;
	unsigned long number = strtoul(value, &end, 10);

	if (!isdigit((unsigned char)value[0]) || *end != '\0' || number < min || number > max)
		return parser_mistake(p, "%s: expected a whole number from %u to %u, found '%.80s'",
				      p->key, min, max, value);
	*out = number;
	return 0;
}

int
parse_duration(struct parser *p, const char *value, uint32_t min_ms, uint32_t max_ms, uint32_t *ms)
{
	char *unit;
	unsigned long count = strtoul(value, &unit, 10);
	unsigned long scale = 0;

	unit += strspn(unit, BLANKS);
	if (strcasecmp(unit, "ms") == 0)
		scale = 1;
	else if (strcasecmp(unit, "s") == 0)
		scale = MS_PER_S;
	if (!isdigit((unsigned char)value[0]) || scale == 0 || count > max_ms / scale ||
	    count * scale < min_ms)
		return parser_mistake(p,
				      "%s: expected a whole number with its unit, from %ums to "
				      "%u%s, found '%.80s'",
				      p->key, min_ms,
				      max_ms < MS_PER_S ? max_ms : max_ms / MS_PER_S,
				      max_ms < MS_PER_S ? "ms" : "s", value);
	*ms = count * scale;
	return 0;
}

int
parse_switch(struct parser *p, const char *value, bool *on)
{
	static const char *const words[] = {"no", "yes", "off", "on", "false", "true", "0", "1"};

	for (size_t i = 0; i < RTE_DIM(words); i++) {
		if (strcasecmp(value, words[i]) == 0) {
			*on = i % 2 != 0;
			return 0;
		}
	}
	return parser_expected(p, "yes or no", value);
}

int
parse_name(struct parser *p, const char *form, const char *value, struct config_name *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)value[length]) ||
	       (length > 0 && value[length] != '\0' && strchr("._-", value[length]) != NULL))
		length++;
	if (value[length] != '\0' || length == 0 || length > CONFIG_MAX_NAME)
		return parser_mistake(p,
				      "expected %s, with a name of 1 to %d letters, "
				      "digits, '.', '_' or '-', found the name '%.80s'",
				      form, CONFIG_MAX_NAME, value);
	*name = (struct config_name){""};
	memcpy(name->text, value, length);
	return 0;
}

int
parse_table(struct parser *p, const char *form, const char *value, unsigned int *table)
{
	struct config *config = p->config;
	struct config_name name;

	if (parse_name(p, form, value, &name) < 0)
		return -EINVAL;
	for (*table = 0; *table < config->table_count; (*table)++) {
		if (strcasecmp(config->tables[*table].name.text, name.text) == 0)
			return 0;
	}
	if (config->table_count == CONFIG_MAX_TABLES)
		return parser_over_limit(p, CONFIG_MAX_TABLES, "routing tables");
	config->tables[config->table_count++] = (struct config_table){name, p->line};
	return 0;
}
