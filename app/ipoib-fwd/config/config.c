/* SPDX-License-Identifier: BSD-3-Clause */

/* Follows a file's sections and hands each key to its parser. */

#include "config/config.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

#include <rte_ether.h>
#include <rte_string_fns.h>

#include "config/check.h"
#include "config/keys.h"
#include "config/syntax.h"

#define SECTION_NAMES "[eal], [interface NAME], [routes], [neighbors] or [forwarding]"

static const struct config_neighbors default_neighbors = {
	.reachable_ms = 30000,
	.stale_ms = 300000,
	.probe_interval_ms = 1000,
	.probes = 3,
	.hold_packets = 64,
	.limit = 16384,
};
#define DEFAULT_ICMP_ERROR_RATE 1000

struct progress {
	struct parser parser;
	const struct section *section;
	unsigned int key_lines[SECTION_COUNT][SECTION_MAX_KEYS]; /* 0 until the key is set */
};

static bool
is_valid_name(const char *name)
{
	size_t length = 0;

	while (isalnum((unsigned char)name[length]) ||
	       (length > 0 && name[length] != '\0' && strchr("._-", name[length]) != NULL))
		length++;
	return name[length] == '\0' && length > 0 && length <= CONFIG_MAX_NAME;
}

static int
begin_iface(struct parser *p, const char *name)
{
	struct config *config = p->config;

	if (!is_valid_name(name))
		return config_mistake(p->error, p->line,
				      "expected [interface NAME], with a name of 1 to %d letters, "
				      "digits, '.', '_' or '-', found the name '%.80s'",
				      CONFIG_MAX_NAME, name);
	for (unsigned int i = 0; i < config->iface_count; i++) {
		if (strcasecmp(config->ifaces[i].name, name) == 0)
			return config_mistake(p->error, p->line,
					      "interface %s is already on line %u; "
					      "expected another name",
					      name, config->ifaces[i].line);
	}
	if (config->iface_count == CONFIG_MAX_IFACES)
		return config_mistake(p->error, p->line, "expected at most %d interfaces",
				      CONFIG_MAX_IFACES);
	p->iface = &config->ifaces[config->iface_count++];
	p->iface->line = p->line;
	rte_strlcpy(p->iface->name, name, sizeof(p->iface->name));
	return 0;
}

static int
on_section(void *context, unsigned int line, char *title)
{
	struct progress *progress = context;
	size_t word_size = strcspn(title, BLANKS);
	const char *rest = title + word_size + strspn(title + word_size, BLANKS);

	progress->parser.line = line;
	for (int id = 0; id < SECTION_COUNT; id++) {
		const struct section *section = &config_sections[id];

		if (strlen(section->name) != word_size ||
		    strncasecmp(section->name, title, word_size) != 0)
			continue;
		progress->section = section;
		if (id == SECTION_INTERFACE) {
			memset(progress->key_lines[id], 0, sizeof(progress->key_lines[id]));
			return begin_iface(&progress->parser, rest);
		}
		if (*rest == '\0')
			return 0;
	}
	return config_mistake(progress->parser.error, line,
			      "unknown section [%.80s]; expected " SECTION_NAMES, title);
}

static int
unknown_key(struct parser *p, const struct section *section, const char *name)
{
	char known[256] = "";
	size_t used = 0;

	for (const struct key *key = section->keys; key->name != NULL; key++) {
		const char *separator = key[1].name == NULL ? " or " : ", ";

		used += snprintf(known + used, sizeof(known) - used, "%s%s",
				 used == 0 ? "" : separator, key->name);
	}
	return config_mistake(p->error, p->line, "unknown key '%.80s' in [%s]; expected %s", name,
			      section->name, known);
}

static int
on_key(void *context, unsigned int line, const char *name, char *value)
{
	struct progress *progress = context;
	const struct section *section = progress->section;
	struct parser *p = &progress->parser;
	const struct key *key;
	unsigned int *first_line;

	p->line = line;
	if (section == NULL)
		return config_mistake(p->error, line, "expected " SECTION_NAMES " before '%.80s'",
				      name);
	for (key = section->keys; key->name != NULL && strcasecmp(key->name, name) != 0;)
		key++;
	if (key->name == NULL)
		return unknown_key(p, section, name);
	first_line = &progress->key_lines[section - config_sections][key - section->keys];
	if (*first_line != 0 && !key->repeatable)
		return config_mistake(p->error, line,
				      "%s is already set on line %u; expected it only once",
				      key->name, *first_line);
	*first_line = line;
	p->key = key->name;
	return key->parse(p, value);
}

struct config *
config_read(FILE *file, struct config_error *error)
{
	static const struct syntax_handlers handlers = {.section = on_section, .key = on_key};
	struct config *config = calloc(1, sizeof(*config));
	struct progress progress = {.parser = {.config = config, .error = error}};

	if (config == NULL) {
		config_error_set(error, 1, "out of memory");
		return NULL;
	}
	config->neighbors = default_neighbors;
	config->icmp_error_rate = DEFAULT_ICMP_ERROR_RATE;
	if (syntax_read(file, &handlers, &progress, error) < 0 || config_check(config, error) < 0) {
		config_free(config);
		return NULL;
	}
	return config;
}

void
config_free(struct config *config)
{
	if (config == NULL)
		return;
	for (unsigned int i = 0; i < config->eal_word_count; i++)
		free(config->eal_words[i]);
	for (unsigned int i = 0; i < config->iface_count; i++) {
		free(config->ifaces[i].device_name);
		free(config->ifaces[i].devargs);
	}
	free(config->routes);
	free(config);
}

uint16_t
config_iface_mtu(const struct config_iface *iface)
{
	if (iface->mtu != 0)
		return iface->mtu;
	return iface->type == LINK_IPOIB ? UINT16_MAX : RTE_ETHER_MTU;
}

const struct ip_prefix *
config_iface_subnet(const struct config_iface *iface, const struct ip_addr *addr)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		const struct ip_prefix *prefix = &iface->addresses[i].prefix;

		if (ip_prefix_contains(prefix, addr) && !ip_prefix_is_broadcast(prefix, addr))
			return prefix;
	}
	return NULL;
}

bool
config_iface_has_address(const struct config_iface *iface, const struct ip_addr *addr)
{
	for (unsigned int i = 0; i < iface->address_count; i++) {
		if (ip_addr_compare(&iface->addresses[i].prefix.addr, addr) == 0)
			return true;
	}
	return false;
}
