/* SPDX-License-Identifier: BSD-3-Clause */

/* Follows a file's sections and hands each key to its parser. */

#include "config/config.h"

#include <stdlib.h>
#include <string.h>

#include <rte_common.h>

#include "config/check.h"
#include "config/keys.h"

#define SECTION_NAMES \
	"[eal], [interface NAME], [routes], [neighbors], [forwarding], [host] or [metrics]"

static const struct section *const sections[] = {
	&eal_section,	     &iface_section,   &routes_section, &neighbors_section,
	&forwarding_section, &metrics_section, &host_section,
};

static const struct config_neighbors default_neighbors = {
	.reachable_ms = 5000,
	.stale_ms = 300000,
	.probe_interval_ms = 1000,
	.probes = 3,
	.hold_packets = 64,
	.limit = 16384,
	.solicit_rate = 1000,
};
static const struct config_host default_host = {.rate = 5000, .routing_rate = 20000};
#define DEFAULT_LONGEST_SLEEP_MS 10
#define DEFAULT_ICMP_ERROR_RATE 1000

struct progress {
	struct parser parser;
	const struct section *section;
	unsigned int *section_lines; /* the present section's part of key_lines */
	unsigned int key_lines[RTE_DIM(sections)][SECTION_MAX_KEYS]; /* 0 until the key is set */
};

static bool
is_section(const struct section *section, const char *word, size_t size)
{
	static const char *const spellings[][2] = {
		{"neighbours", "neighbors"}, {"neighbour", "neighbors"}, {"neighbor", "neighbors"},
		{"route", "routes"},	     {"iface", "interface"},
	};

	for (size_t i = 0; i < RTE_DIM(spellings); i++) {
		if (strlen(spellings[i][0]) == size &&
		    strncasecmp(spellings[i][0], word, size) == 0)
			return strcmp(section->name, spellings[i][1]) == 0;
	}
	return strlen(section->name) == size && strncasecmp(section->name, word, size) == 0;
}

static int
on_section(void *context, unsigned int line, char *title)
{
	struct progress *progress = context;
	size_t word_size = strcspn(title, BLANKS);
	const char *rest = title + word_size + strspn(title + word_size, BLANKS);

	progress->parser.line = line;
	for (size_t id = 0; id < RTE_DIM(sections); id++) {
		const struct section *section = sections[id];

		if (!is_section(section, title, word_size))
			continue;
		progress->section = section;
		progress->section_lines = progress->key_lines[id];
		if (section->begin != NULL) {
			memset(progress->key_lines[id], 0, sizeof(progress->key_lines[id]));
			return section->begin(&progress->parser, rest);
		}
		if (*rest == '\0')
			return 0;
	}
	return config_mistake(progress->parser.error, line,
			      "unknown section [%.80s]; expected " SECTION_NAMES, title);
}

/* A hyphen does for an underscore. */
static const struct key *
find_key(const struct section *section, const char *name)
{
	char spelled[32];

	snprintf(spelled, sizeof(spelled), "%s", name);
	for (char *hyphen = spelled; (hyphen = strchr(hyphen, '-')) != NULL;)
		*hyphen = '_';
	for (const struct key *key = section->keys; key->name != NULL; key++) {
		if (strcasecmp(key->name, spelled) == 0)
			return key;
	}
	return NULL;
}

/* Other programs have these as keys of an interface. */
static const char *
place_of_setting(const char *name)
{
	static const char *const places[][2] = {
		{"pkey", "in the devargs, as in 'device = net_ipoib0,pkey=0x8001'"},
		{"mode", "in the devargs, as in 'device = net_ipoib0,mode=connected'"},
		{"ibdev", "in the devargs, as in 'device = net_ipoib0,ibdev=mlx5_0'"},
		{"port", "in the devargs, as in 'device = net_ipoib0,ibdev=mlx5_0,port=2'"},
		{"netmask", "with the address, as in 'address = 192.0.2.1/24'"},
		{"prefix", "with the address, as in 'address = 192.0.2.1/24'"},
		{"gateway", "in [routes], as in 'route = default via 192.0.2.254'"},
	};

	for (size_t i = 0; i < RTE_DIM(places); i++) {
		if (strcasecmp(name, places[i][0]) == 0)
			return places[i][1];
	}
	return NULL;
}

static int
unknown_key(struct parser *p, const struct section *section, const char *name)
{
	char known[512] = "";
	size_t used = 0;

	if (section == &iface_section && place_of_setting(name) != NULL)
		return parser_mistake(p, "%s is no key; expected it %s", name,
				      place_of_setting(name));
	for (size_t id = 0; id < RTE_DIM(sections); id++) {
		if (find_key(sections[id], name) != NULL)
			return parser_mistake(p, "%s is no key of [%s]; expected it in [%s]", name,
					      section->name, sections[id]->name);
	}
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
	key = find_key(section, name);
	if (key == NULL)
		return unknown_key(p, section, name);
	first_line = &progress->section_lines[key - section->keys];
	if (*first_line != 0 && !key->repeatable)
		return config_mistake(p->error, line,
				      "%s is already set on line %u; expected it only once",
				      key->name, *first_line);
	*first_line = line;
	p->key = key->name;
	return key->parse(p, value);
}

struct intern
config_next_hop_intern(void)
{
	return (struct intern){.item_size = sizeof(struct config_next_hop),
			       .key_size = offsetof(struct config_next_hop, iface)};
}

struct intern
config_hop_set_intern(void)
{
	return (struct intern){.item_size = sizeof(struct config_hop_set),
			       .key_size = sizeof(struct config_hop_set)};
}

void
config_take_hops(struct config *config, struct intern *next_hops, struct intern *hop_sets)
{
	config->next_hops = next_hops->items;
	config->next_hop_count = next_hops->count;
	config->hop_sets = hop_sets->items;
	config->hop_set_count = hop_sets->count;
	free(next_hops->index);
	free(hop_sets->index);
}

static int
parse(FILE *file, struct config *config, struct config_error *error)
{
	static const struct syntax_handlers handlers = {.section = on_section, .key = on_key};
	struct progress progress = {.parser = {.config = config, .error = error}};
	struct parser *p = &progress.parser;
	int ret;

	p->next_hops = config_next_hop_intern();
	p->hop_sets = config_hop_set_intern();
	ret = syntax_read(file, &handlers, &progress, error);
	config_take_hops(config, &p->next_hops, &p->hop_sets);
	return ret;
}

struct config *
config_read(FILE *file, struct config_error *error)
{
	struct config *config = calloc(1, sizeof(*config));

	if (config == NULL) {
		config_error_set(error, 1, "out of memory");
		return NULL;
	}
	config->tables[config->table_count++].name = (struct config_name){"main"};
	config->neighbors = default_neighbors;
	config->host = default_host;
	config->longest_sleep_ms = DEFAULT_LONGEST_SLEEP_MS;
	config->icmp_error_rate = DEFAULT_ICMP_ERROR_RATE;
	if (parse(file, config, error) < 0 || config_check_ifaces(config, error) < 0 ||
	    config_check_routes(config, error) < 0 || config_check_arp_sources(config, error) < 0) {
		config_free(config);
		return NULL;
	}
	return config;
}

struct config *
config_load(const char *path, struct config_error *error)
{
	FILE *file = fopen(path, "re");
	struct config_error mistake;
	struct config *config;

	if (file == NULL) {
		config_error_set(error, 0, "cannot open %s: %s", path, strerror(errno));
		return NULL;
	}
	config = config_read(file, &mistake);
	fclose(file);
	if (config == NULL)
		config_error_set(error, mistake.line, "%s:%u: %s", path, mistake.line,
				 mistake.text);
	return config;
}

static void
free_device(struct config_device *device)
{
	free(device->name);
	free(device->devargs);
	free(device->settings);
}

void
config_free(struct config *config)
{
	if (config == NULL)
		return;
	for (unsigned int i = 0; i < config->eal_word_count; i++)
		free(config->eal_words[i]);
	for (unsigned int i = 0; i < config->iface_count; i++) {
		struct config_port *port = &config->ifaces[i].written;

		free_device(&port->device);
		for (unsigned int j = 0; j < port->member_count; j++)
			free_device(&port->members[j]);
	}
	free(config->next_hops);
	free(config->hop_sets);
	free(config->routes);
	free(config);
}
