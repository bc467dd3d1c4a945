/* SPDX-License-Identifier: BSD-3-Clause */
/* What depends on several keys of the fabric file. */
#include <string.h>

#include <infiniband/verbs.h>

#include "config_parser.h"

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

bool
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

bool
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
