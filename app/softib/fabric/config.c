/* SPDX-License-Identifier: BSD-3-Clause */
#include <ctype.h>
#include <errno.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>
#include <ini.h>

#include "config.h"

#define DEFAULT_NODES 4
#define NODE_GUID_BASE UINT64_C(0x0002c90300500000)
#define DEFAULT_GRACE_MS 200
#define MAX_GRACE_MS 500 /* well below a packet's lifetime at its sender */
#define MAX_LMC 7

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS " \t\r\n"
#define MAX_SL 15
#define DIGITS "0123456789"
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ_-" DIGITS

/* The first choice of each is the default. */
static const struct choice on_off[] = {{"on", true, 0}, {"off", false, 0}, {0}};
static const struct choice off_on[] = {{"off", false, 0}, {"on", true, 0}, {0}};
static const struct choice adapters[] = {
	{"mlx5", KIND_MLX5, 0}, {"hfi1", KIND_HFI1, 0}, {"none", KIND_NONE, 0}, {0}};
static const struct choice sa_mtus[] = {
	{"4096", IBV_MTU_4096, 0}, {"8192", OPA_MTU_8192, 0}, {"10240", OPA_MTU_10240, 0}, {0}};
static const struct choice link_layers[] = {{"infiniband", false, 0}, {"ethernet", true, 0}, {0}};
static const struct choice umad_access[] = {{"allowed", false, 0}, {"denied", true, 0}, {0}};
static const struct choice memlock_modes[] = {{"ignored", false, 0}, {"enforced", true, 0}, {0}};
static const struct choice grh_modes[] = {{"optional", false, 0}, {"required", true, 0}, {0}};
static const struct choice cm_holders[] = {{"free", false, 0}, {"kernel", true, 0}, {0}};
static const struct choice widths[] = {
	{"4x", 2, 4}, {"1x", 1, 1}, {"8x", 4, 8}, {"12x", 8, 12}, {0}};
static const struct choice mtus[] = {
	{"4096", IBV_MTU_4096, 0}, {"2048", IBV_MTU_2048, 0}, {"1024", IBV_MTU_1024, 0},
	{"512", IBV_MTU_512, 0},   {"256", IBV_MTU_256, 0},   {0},
};
static const struct choice speeds[] = {
	{"EDR", SPEED_EDR, 250},
	{"SDR", SPEED_SDR, 25},
	{"DDR", SPEED_DDR, 50},
	{"QDR", SPEED_QDR, 100},
	{"FDR", SPEED_FDR, 140},
	{"HDR", SPEED_HDR, 500},
	{0},
};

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

static PRINTF_LIKE(2, 3) bool reject(struct parser *parser, const char *format, ...)
{
	char reason[CONFIG_ERROR_SIZE / 2];
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(reason, sizeof(reason), format, arguments);
	va_end(arguments);
	snprintf(parser->error, CONFIG_ERROR_SIZE, "%.200s:%u: %s", parser->file_name,
		 parser->line_number, reason);
	return false;
}

bool
parse_number(const char *text, uint64_t lowest, uint64_t highest, uint64_t *number)
{
	bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hexadecimal ? text + 2 : text;

	if (digits[0] == '\0' ||
	    digits[strspn(digits, hexadecimal ? DIGITS "abcdefABCDEF" : DIGITS)] != '\0')
		return false;
	errno = 0;
	*number = strtoull(digits, NULL, hexadecimal ? 16 : 10);
	return errno == 0 && *number >= lowest && *number <= highest;
}

static const struct choice *
find_choice(const struct choice *choice, const char *name)
{
	while (choice->name != NULL && strcasecmp(choice->name, name) != 0)
		choice++;
	return choice->name != NULL ? choice : NULL;
}

const struct choice *
find_link_layer(const char *name)
{
	return find_choice(link_layers, name);
}

void
config_name_device(struct node_config *node)
{
	snprintf(node->device, sizeof(node->device), "%s_%u",
		 identity_of(node->adapter->value)->prefix, node->device_number);
}

struct node_config
config_default_node(const char *name, uint64_t guid)
{
	struct node_config node = {
		.switch_number = 1,
		.guid = guid,
		.adapter = adapters,
		.ethernet = link_layers,
		.mtu = mtus,
		.width = widths,
		.speed = speeds,
		.umad_denied = umad_access,
		.limit_locked_memory = memlock_modes,
		.grh_required = grh_modes,
		.kernel_cm = cm_holders,
		.compact_av = off_on,
		.extended_lid = off_on,
	};

	snprintf(node.name, sizeof(node.name), "%s", name);
	snprintf(node.host, sizeof(node.host), "%s", name);
	config_name_device(&node);
	return node;
}

static struct node_config *
add_node(struct fabric_config *config, const char *name)
{
	struct node_config *node = &config->nodes[config->node_count++];

	*node = config_default_node(name, NODE_GUID_BASE + config->node_count);
	return node;
}

static void
add_default_nodes(struct fabric_config *config)
{
	for (char name[] = "n1"; name[1] < '1' + DEFAULT_NODES; name[1]++)
		add_node(config, name);
}

void
config_default(struct fabric_config *config)
{
	*config = (struct fabric_config){
		.start_sm = true,
		.wire = adapters,
		.switch_count = 1,
		.sa_mtu = sa_mtus->value,
		.receive_grace_ms = DEFAULT_GRACE_MS,
	};
	add_default_nodes(config);
}

bool
is_valid_name(const char *name, size_t room)
{
	return isalnum((unsigned char)name[0]) && strlen(name) < room &&
	       name[strspn(name, NAME_CHARACTERS)] == '\0';
}

static bool
check_name(struct parser *parser, const char *what, const char *name, size_t room)
{
	if (is_valid_name(name, room))
		return true;
	return reject(parser,
		      "'%s' is no %s name; expected a letter or digit, then up to %zu of those, "
		      "'_' or '-'",
		      name, what, room - 2);
}

static bool
was_set(const struct parser *parser, const char *key)
{
	for (unsigned int i = 0; i < parser->key_count; i++) {
		if (strcasecmp(parser->keys[i], key) == 0)
			return true;
	}
	return false;
}

static bool
has_adapter(const struct node_config *node)
{
	return node->adapter->value != KIND_NONE;
}

static bool
is_cabled(const struct node_config *node)
{
	return has_adapter(node) && !node->ethernet->value;
}

static bool
share_host(const struct node_config *a, const struct node_config *b)
{
	return has_adapter(a) && has_adapter(b) && strcmp(a->host, b->host) == 0;
}

static bool
check_pair(struct parser *parser, const struct node_config *a, const struct node_config *b)
{
	if (a->guid == b->guid && a->guid != 0)
		return reject(parser, "nodes %s and %s have the same GUID; give one another guid",
			      a->name, b->name);
	if (is_cabled(a) && is_cabled(b) && a->adapter != b->adapter)
		return reject(parser,
			      "node %s is %s and node %s is %s, but InfiniBand and Omni-Path never "
			      "share a wire; give each kind a fabric of its own",
			      a->name, a->adapter->name, b->name, b->adapter->name);
	if (share_host(a, b) && strcmp(a->device, b->device) == 0)
		return reject(parser, "node %s has two devices named %s; rename one", a->host,
			      a->device);
	return true;
}

/* Checks what depends on several keys, once a node's section has ended. */
static bool
finish_node(struct parser *parser)
{
	const struct node_config *first = parser->config->nodes;
	struct node_config *node = parser->node;

	if (node == NULL)
		return true;
	if (node->adapter->value == KIND_HFI1 && (node->ethernet->value || node->compact_av->value))
		return reject(parser,
			      "node %s is hfi1, which has neither Ethernet nor compact_av; remove "
			      "that key",
			      node->name);
	if (node->adapter->value != KIND_HFI1 && node->extended_lid->value)
		return reject(parser,
			      "only Omni-Path has extended LIDs; give node %s adapter = hfi1",
			      node->name);
	for (const struct node_config *other = first; other < node; other++)
		node->device_number += share_host(other, node);
	if (!was_set(parser, "device"))
		config_name_device(node);
	if (is_cabled(node))
		parser->config->wire = node->adapter;
	for (const struct node_config *other = first; other < node; other++) {
		if (!check_pair(parser, other, node))
			return false;
	}
	return true;
}

static bool
finish_fabric(struct parser *parser)
{
	const struct fabric_config *config = parser->config;

	if (config->sa_mtu != IBV_MTU_4096 && config->wire->value != KIND_HFI1)
		return reject(
			parser,
			"only Omni-Path has an sa_mtu above 4096; give the nodes adapter = hfi1");
	for (unsigned int i = 0; i < config->node_count; i++) {
		const struct node_config *node = &config->nodes[i];

		if (node->switch_number > config->switch_count)
			return reject(
				parser,
				"node %s is on switch %u, but there are %u; raise switches in "
				"[fabric]",
				node->name, node->switch_number, config->switch_count);
	}
	return true;
}

static bool
begin_node(struct parser *parser, const char *name)
{
	struct fabric_config *config = parser->config;

	if (!check_name(parser, "node", name, NAME_SIZE))
		return false;
	if (strncmp(name, "sm", 2) == 0 && isdigit((unsigned char)name[2]))
		return reject(parser,
			      "names such as '%s' are kept for the subnet managers; choose another",
			      name);
	for (unsigned int i = 0; i < config->node_count; i++) {
		if (strcmp(config->nodes[i].name, name) == 0)
			return reject(parser, "node %s is defined twice; merge its sections", name);
	}
	if (config->node_count == MAX_NODES)
		return reject(parser, "too many nodes; the limit is %d", MAX_NODES);
	parser->node = add_node(config, name);
	return true;
}

static char *
trim(char *text)
{
	size_t length;

	text += strspn(text, BLANKS);
	for (length = strlen(text); length > 0 && strchr(BLANKS, text[length - 1]) != NULL;
	     length--)
		text[length - 1] = '\0';
	return text;
}

static bool
begin_section(struct parser *parser, char *header)
{
	size_t length = strlen(header);
	const char *title;

	if (header[length - 1] != ']')
		return reject(parser, "expected ']' at the end of '%s'", header);
	if (!finish_node(parser))
		return false;
	header[length - 1] = '\0';
	title = trim(header + 1);
	parser->key_count = 0;
	parser->node = NULL;
	parser->in_fabric = strcasecmp(title, "fabric") == 0;
	if (parser->in_fabric && parser->seen_fabric)
		return reject(parser, "[fabric] appears twice; merge its sections");
	parser->seen_fabric |= parser->in_fabric;
	if (parser->in_fabric)
		return true;
	if (strncasecmp(title, "node", 4) != 0 || !isblank((unsigned char)title[4]))
		return reject(parser, "unknown section [%s]; expected [fabric] or [node NAME]",
			      title);
	return begin_node(parser, title + 4 + strspn(title + 4, BLANKS));
}

static bool
choose(struct parser *parser, const char *key, const char *value, const struct choice *choices,
       const struct choice **chosen)
{
	char expected[CONFIG_ERROR_SIZE / 4];
	const struct choice *found = find_choice(choices, value);
	int used = 0;

	if (found != NULL) {
		*chosen = found;
		return true;
	}
	for (const struct choice *choice = choices; choice->name != NULL; choice++) {
		const char *joint = choice[1].name == NULL ? " or " : ", ";

		used += snprintf(expected + used, sizeof(expected) - used, "%s%s",
				 used > 0 ? joint : "", choice->name);
	}
	return reject(parser, "%s is '%s'; expected %s", key, value, expected);
}

static bool
set_count(struct parser *parser, const char *key, const char *value, unsigned int lowest,
	  unsigned int highest, unsigned int *count)
{
	uint64_t number;

	if (!parse_number(value, lowest, highest, &number))
		return reject(parser, "%s is '%s'; expected a number from %u to %u", key, value,
			      lowest, highest);
	*count = number;
	return true;
}

static bool
set_fabric_key(struct parser *parser, const char *key, const char *value)
{
	struct fabric_config *config = parser->config;
	const struct choice *chosen = off_on;
	bool good;

	if (strcasecmp(key, "lmc") == 0)
		return set_count(parser, key, value, 0, MAX_LMC, &config->lmc);
	if (strcasecmp(key, "path_sl") == 0)
		return set_count(parser, key, value, 0, MAX_SL, &config->path_sl);
	if (strcasecmp(key, "receive_grace_ms") == 0)
		return set_count(parser, key, value, 0, MAX_GRACE_MS, &config->receive_grace_ms);
	if (strcasecmp(key, "switches") == 0)
		return set_count(parser, key, value, 1, MAX_SWITCHES, &config->switch_count);
	if (strcasecmp(key, "sm") == 0) {
		good = choose(parser, key, value, on_off, &chosen);
		config->start_sm = chosen->value;
	} else if (strcasecmp(key, "standby_sm") == 0) {
		good = choose(parser, key, value, off_on, &chosen);
		config->standby_sm = chosen->value;
	} else if (strcasecmp(key, "sa_mtu") == 0) {
		good = choose(parser, key, value, sa_mtus, &chosen);
		config->sa_mtu = chosen->value;
	} else {
		good = reject(parser,
			      "unknown key '%s' in [fabric]; expected sm, lmc, path_sl, "
			      "receive_grace_ms, sa_mtu, standby_sm or switches",
			      key);
	}
	return good;
}

static bool
set_host(struct parser *parser, const char *value)
{
	for (const struct node_config *other = parser->config->nodes; other < parser->node;
	     other++) {
		if (strcmp(other->name, value) == 0) {
			memcpy(parser->node->host, other->host, sizeof(other->host));
			return true;
		}
	}
	return reject(parser, "host is '%s'; expected a node that is defined further up", value);
}

bool
parse_guid(const char *text, uint64_t *guid)
{
	return strncasecmp(text, "0x", 2) == 0 && parse_number(text, 1, UINT64_MAX - 1, guid);
}

static bool
set_guid(struct parser *parser, const char *value)
{
	parser->node->guid = 0;
	if (strcasecmp(value, "none") != 0 && !parse_guid(value, &parser->node->guid))
		return reject(parser, "guid is '%s'; expected none, or " GUID_FORM, value);
	if (parser->node->guid >> 32 == INTERNAL_GUID_BASE >> 32)
		return reject(parser,
			      "guid %s is in the range of softib's own devices; choose another",
			      value);
	return true;
}

static bool
set_node_key(struct parser *parser, const char *key, const char *value)
{
	struct node_config *node = parser->node;
	const struct {
		const char *key;
		const struct choice *choices;
		const struct choice **chosen;
	} settings[] = {
		{"adapter", adapters, &node->adapter},
		{"link_layer", link_layers, &node->ethernet},
		{"mtu", mtus, &node->mtu},
		{"width", widths, &node->width},
		{"speed", speeds, &node->speed},
		{"umad", umad_access, &node->umad_denied},
		{"memlock", memlock_modes, &node->limit_locked_memory},
		{"grh", grh_modes, &node->grh_required},
		{"cm", cm_holders, &node->kernel_cm},
		{"compact_av", off_on, &node->compact_av},
		{"extended_lid", off_on, &node->extended_lid},
	};

	for (size_t i = 0; i < ARRAY_SIZE(settings); i++) {
		if (strcasecmp(key, settings[i].key) == 0)
			return choose(parser, key, value, settings[i].choices, settings[i].chosen);
	}
	if (strcasecmp(key, "guid") == 0)
		return set_guid(parser, value);
	if (strcasecmp(key, "host") == 0)
		return set_host(parser, value);
	if (strcasecmp(key, "switch") == 0)
		return set_count(parser, key, value, 1, MAX_SWITCHES, &node->switch_number);
	if (strcasecmp(key, "device") != 0)
		return reject(parser,
			      "unknown key '%s' for a node; expected adapter, cm, compact_av, "
			      "device, extended_lid, grh, guid, host, link_layer, memlock, mtu, "
			      "speed, switch, umad or width",
			      key);
	snprintf(node->device, sizeof(node->device), "%s", value);
	return check_name(parser, "device", value, sizeof(node->device));
}

static int
set_key(void *argument, const char *section __attribute__((unused)), const char *key,
	const char *value)
{
	struct parser *parser = argument;

	if (!parser->in_fabric && parser->node == NULL)
		return reject(parser,
			      "'%s' is outside a section; put [fabric] or [node NAME] above it",
			      key);
	if (was_set(parser, key))
		return reject(parser, "%s is set twice in this section; remove one", key);
	snprintf(parser->keys[parser->key_count++], NAME_SIZE, "%s", key);
	return parser->in_fabric ? set_fabric_key(parser, key, value)
				 : set_node_key(parser, key, value);
}

static bool
is_ascii(const char *text)
{
	while (*text != '\0' && isascii(*text))
		text++;
	return *text == '\0';
}

/*
 * inih never reports a section without keys, which is how a default node is written. It would also
 * join an indented line to the one before. So it is given only the key lines, trimmed.
 */
static char *
next_line(char *buffer, int room, void *argument)
{
	struct parser *parser = argument;
	ssize_t length;
	char *text;

	if (parser->error[0] != '\0' ||
	    (length = getline(&parser->line, &parser->line_room, parser->file)) < 0)
		return NULL;
	text = parser->line;
	if (parser->line_number++ == 0 &&
	    strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)) == 0)
		text += strlen(BYTE_ORDER_MARK);
	buffer[0] = '\0';
	if (strlen(parser->line) != (size_t)length || strcspn(text, "\r") + 2 < strlen(text)) {
		reject(parser,
		       "this is not plain text; save the file as UTF-8, with LF or CRLF line ends");
		return NULL;
	}
	text[strcspn(text, ";#")] = '\0';
	text = trim(text);
	if (!is_ascii(text))
		reject(parser,
		       "'%s' has a character that is not ASCII, perhaps a no-break space; retype "
		       "it",
		       text);
	else if (text[0] == '[')
		begin_section(parser, text);
	else if (text[0] != '\0' && strchr(text, '=') == NULL)
		reject(parser, "expected KEY = VALUE or a [section], not '%s'", text);
	else if (snprintf(buffer, room, "%s", text) >= room)
		reject(parser, "the line is too long; the limit is %d characters", room - 1);
	return parser->error[0] == '\0' ? buffer : NULL;
}

bool
config_read(struct fabric_config *config, FILE *file, const char *name,
	    char error[CONFIG_ERROR_SIZE])
{
	struct parser parser = {.config = config, .file = file, .file_name = name, .error = error};
	int failed_line;

	config_default(config);
	config->node_count = 0;
	error[0] = '\0';
	failed_line = ini_parse_stream(next_line, &parser, set_key, &parser);
	if (ferror(file))
		reject(&parser, "cannot read: %s", strerror(errno));
	free(parser.line);
	if (error[0] != '\0' || !finish_node(&parser))
		return false;
	if (failed_line != 0) {
		parser.line_number = failed_line;
		return reject(&parser, "expected KEY = VALUE or a [section]");
	}
	if (config->node_count == 0)
		add_default_nodes(config);
	return finish_fabric(&parser);
}
