/* SPDX-License-Identifier: BSD-3-Clause */

/* The kinds of value that several keys take. */

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "config/keys.h"

#define SECOND_MS 1000u
#define DIGITS "0123456789"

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

static unsigned long
ms_per_unit(const char *name)
{
	static const struct {
		const char *name;
		unsigned long ms;
	} units[] = {{"ms", 1},
		     {"msec", 1},
		     {"s", SECOND_MS},
		     {"sec", SECOND_MS},
		     {"m", 60 * SECOND_MS},
		     {"min", 60 * SECOND_MS},
		     {"h", 3600 * SECOND_MS}};

	for (size_t i = 0; i < RTE_DIM(units); i++) {
		if (strcasecmp(name, units[i].name) == 0)
			return units[i].ms;
	}
	return 0;
}

/* Gives 0 unless the text is a whole number of milliseconds, and no more than max_ms. */
static uint64_t
read_duration(const char *text, uint32_t max_ms)
{
	const size_t whole_digits = strspn(text, DIGITS);
	const char *fraction = text + whole_digits + (text[whole_digits] == '.');
	const size_t fraction_digits = strspn(fraction, DIGITS);
	const char *unit = fraction + fraction_digits;
	const unsigned long whole = whole_digits > 0 ? strtoul(text, NULL, 10) : 0;
	uint64_t place = ms_per_unit(unit + strspn(unit, BLANKS)), ms;

	if (whole > max_ms)
		return 0;
	ms = whole * place;
	for (size_t i = 0; i < fraction_digits; i++) {
		if (fraction[i] != '0' && place % 10 != 0)
			return 0;
		place = place % 10 == 0 ? place / 10 : 1;
		ms += (fraction[i] - '0') * place;
	}
	return ms <= max_ms ? ms : 0;
}

int
parse_duration(struct parser *p, const char *value, uint32_t min_ms, uint32_t max_ms, uint32_t *ms)
{
	*ms = read_duration(value, max_ms);
	if (*ms >= min_ms)
		return 0;
	return parser_mistake(p,
			      "%s: expected a time with its unit (ms, s, m or h), in whole "
			      "milliseconds from %ums to %u%s, found '%.80s'",
			      p->key, min_ms, max_ms < SECOND_MS ? max_ms : max_ms / SECOND_MS,
			      max_ms < SECOND_MS ? "ms" : "s", value);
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

char *
take_word(char **rest)
{
	char *word = strtok_r(*rest, BLANKS, rest);

	return word != NULL ? word : *rest;
}

bool
take_keyword(char **rest, const char *keyword)
{
	char *word = *rest + strspn(*rest, BLANKS);
	const size_t size = strcspn(word, BLANKS);

	if (size != strlen(keyword) || strncasecmp(word, keyword, size) != 0)
		return false;
	*rest = word + size;
	return true;
}

/* Of the words that may follow an address, only a netmask starts in these ways. */
static bool
take_netmask_keyword(char **rest)
{
	const char *word = *rest + strspn(*rest, BLANKS);

	return strncmp(word, "255.", strlen("255.")) == 0 ||
	       strncmp(word, "0.0.0.0", strlen("0.0.0.0")) == 0 || take_keyword(rest, "netmask") ||
	       take_keyword(rest, "mask");
}

struct prefix_words
take_prefix(char **rest)
{
	struct prefix_words prefix = {""};
	const char *addr = take_word(rest), *netmask = NULL;

	if (strchr(addr, '/') == NULL && take_netmask_keyword(rest))
		netmask = take_word(rest);
	snprintf(prefix.text, sizeof(prefix.text), "%s%s%s", addr, netmask != NULL ? "/" : "",
		 netmask != NULL ? netmask : "");
	return prefix;
}

int
parse_list(struct parser *p, char *value, int (*parse_item)(struct parser *p, char **rest))
{
	for (char *comma = value; (comma = strchr(comma, ',')) != NULL;)
		*comma = ' ';
	do {
		if (parse_item(p, &value) < 0)
			return -EINVAL;
	} while (value[strspn(value, BLANKS)] != '\0');
	return 0;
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
