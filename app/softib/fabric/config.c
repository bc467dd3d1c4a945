/* SPDX-License-Identifier: BSD-3-Clause */
/* The fabric file's keys and their defaults. */
#include <ctype.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include <infiniband/verbs.h>

#include "config_parser.h"

#define DEFAULT_NODES 4
#define NODE_GUID_BASE UINT64_C(0x0002c90300500000)
#define DEFAULT_GRACE_MS 200
#define MAX_GRACE_MS 500 /* well below a packet's lifetime at its sender */
#define MAX_LMC 7
#define MAX_NUMA_NODE 1023
#define MAX_FLOW_LABEL 0xfffff
#define MAX_SL 15
#define DIGITS "0123456789"
#define HEX_DIGITS DIGITS "abcdefABCDEF"
#define GUID_DIGITS 16
#define NAME_CHARACTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ._-" DIGITS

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
static const struct choice widths[] = {{"4x", 2, 4}, {"1x", 1, 1},   {"2x", 16, 2},
				       {"8x", 4, 8}, {"12x", 8, 12}, {0}};
static const struct choice mtus[] = {
	{"4096", IBV_MTU_4096, 0}, {"2048", IBV_MTU_2048, 0}, {"1024", IBV_MTU_1024, 0},
	{"512", IBV_MTU_512, 0},   {"256", IBV_MTU_256, 0},   {0},
};
static const struct choice speeds[] = {
	{"EDR", SPEED_EDR, 250},  {"SDR", SPEED_SDR, 25},
	{"DDR", SPEED_DDR, 50},	  {"QDR", SPEED_QDR, 100},
	{"FDR", SPEED_FDR, 140},  {"HDR", SPEED_HDR, 500},
	{"NDR", SPEED_NDR, 1000}, {0},
};

/* Other spellings of a choice's name. */
static const struct {
	const char *spelling, *name;
} synonyms[] = {
	{"yes", "on"},	      {"true", "on"},	   {"1", "on"},	   {"no", "off"},
	{"false", "off"},     {"0", "off"},	   {"1", "1x"},	   {"2", "2x"},
	{"4", "4x"},	      {"8", "8x"},	   {"12", "12x"},  {"1K", "1024"},
	{"2K", "2048"},	      {"4K", "4096"},	   {"8K", "8192"}, {"10K", "10240"},
	{"IB", "infiniband"}, {"ETH", "ethernet"},
};

bool
parse_number(const char *text, uint64_t lowest, uint64_t highest, uint64_t *number)
{
	bool hexadecimal = strncasecmp(text, "0x", 2) == 0;
	const char *digits = hexadecimal ? text + 2 : text;

	if (digits[0] == '\0' || digits[strspn(digits, hexadecimal ? HEX_DIGITS : DIGITS)] != '\0')
		return false;
	errno = 0;
	*number = strtoull(digits, NULL, hexadecimal ? 16 : 10);
	return errno == 0 && *number >= lowest && *number <= highest;
}

static bool
spells(const char *text, const char *name)
{
	for (size_t i = 0; i < ARRAY_SIZE(synonyms); i++) {
		if (strcasecmp(text, synonyms[i].spelling) == 0 &&
		    strcmp(name, synonyms[i].name) == 0)
			return true;
	}
	return strcasecmp(text, name) == 0;
}

static const struct choice *
find_choice(const struct choice *choice, const char *text)
{
	while (choice->name != NULL && !spells(text, choice->name))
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
		.numa_node = -1,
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

void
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
		      "'.', '_' or '-'",
		      name, what, room - 2);
}

bool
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

bool
set_fabric_key(struct parser *parser, const char *key, const char *value)
{
	struct fabric_config *config = parser->config;
	const struct {
		const char *key;
		unsigned int lowest, highest;
		unsigned int *count;
	} counts[] = {
		{"lmc", 0, MAX_LMC, &config->lmc},
		{"path_flow_label", 0, MAX_FLOW_LABEL, &config->path_grh.flow_label},
		{"path_hop_limit", 0, UINT8_MAX, &config->path_grh.hop_limit},
		{"path_sl", 0, MAX_SL, &config->path_sl},
		{"path_traffic_class", 0, UINT8_MAX, &config->path_grh.traffic_class},
		{"receive_grace_ms", 0, MAX_GRACE_MS, &config->receive_grace_ms},
		{"sm_sl", 0, MAX_SL, &config->sm_sl},
		{"switches", 1, MAX_SWITCHES, &config->switch_count},
	};
	const struct choice *chosen = off_on;
	bool good;

	for (size_t i = 0; i < ARRAY_SIZE(counts); i++) {
		if (strcasecmp(key, counts[i].key) == 0)
			return set_count(parser, key, value, counts[i].lowest, counts[i].highest,
					 counts[i].count);
	}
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
			      "unknown key '%s' in [fabric]; expected sm, lmc, path_flow_label, "
			      "path_hop_limit, path_sl, path_traffic_class, "
			      "receive_grace_ms, sa_mtu, sm_sl, standby_sm or switches",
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

/* Without 0x, a GUID has all its digits, as sysfs, ip-link and ibv_devices print it. */
bool
parse_guid(const char *text, uint64_t *guid)
{
	const size_t group = strcspn(text, ":");
	char number[sizeof("0x") + GUID_DIGITS] = "0x";

	if (strncasecmp(text, "0x", 2) == 0)
		return parse_number(text, 1, UINT64_MAX - 1, guid);
	if ((group != 2 && group != 4 && group != GUID_DIGITS) ||
	    strlen(text) != GUID_DIGITS + GUID_DIGITS / group - 1)
		return false;
	for (size_t done = 0; done < GUID_DIGITS; done += group, text += group + 1) {
		if (strcspn(text, ":") != group)
			return false;
		memcpy(number + 2 + done, text, group);
	}
	return parse_number(number, 1, UINT64_MAX - 1, guid);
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
set_numa_node(struct parser *parser, const char *value)
{
	uint64_t number;

	if (strcmp(value, "-1") == 0)
		return true;
	if (!parse_number(value, 0, MAX_NUMA_NODE, &number))
		return reject(parser, "numa_node is '%s'; expected a number from -1 to %d", value,
			      MAX_NUMA_NODE);
	parser->node->numa_node = number;
	return true;
}

bool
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
	if (strcasecmp(key, "numa_node") == 0)
		return set_numa_node(parser, value);
	if (strcasecmp(key, "switch") == 0)
		return set_count(parser, key, value, 1, MAX_SWITCHES, &node->switch_number);
	if (strcasecmp(key, "device") != 0)
		return reject(parser,
			      "unknown key '%s' for a node; expected adapter, cm, compact_av, "
			      "device, extended_lid, grh, guid, host, link_layer, memlock, mtu, "
			      "numa_node, speed, switch, umad or width",
			      key);
	snprintf(node->device, sizeof(node->device), "%s", value);
	return check_name(parser, "device", value, sizeof(node->device));
}
