/* SPDX-License-Identifier: BSD-3-Clause */

/* The values of 'device' and 'member'. */

#include <stdlib.h>
#include <string.h>

#include <rte_kvargs.h>

#include "config/keys.h"

#define IPOIB_DRIVER "net_ipoib"

/* Gives what must be appended to a net_ipoib device's devargs, or NULL after a mistake. */
static const char *
framing_suffix(struct parser *p, const char *arguments)
{
	struct rte_kvargs *list = rte_kvargs_parse(arguments, NULL);
	const char *suffix = ",framing=native";

	if (list == NULL) {
		(void)parser_expected(p, "KEY=VALUE pairs after the device's name", arguments);
		return NULL;
	}
	for (unsigned int i = 0; i < list->count && suffix != NULL; i++) {
		const struct rte_kvargs_pair *pair = &list->pairs[i];

		if (strcmp(pair->key, "framing") != 0)
			continue;
		suffix = pair->value != NULL && strcmp(pair->value, "native") == 0 ? "" : NULL;
	}
	rte_kvargs_free(list);
	if (suffix == NULL)
		(void)parser_expected(p, "no framing, because the gateway sets framing=native",
				      arguments);
	return suffix;
}

static void
remove_spaces_around_commas(char *text)
{
	char *out = text;

	for (const char *in = text; *in != '\0'; in++) {
		if (*in != ' ' || (in[1] != ',' && (out == text || out[-1] != ',')))
			*out++ = *in;
	}
	*out = '\0';
}

int
parse_devargs(struct parser *p, char *value, struct config_device *device)
{
	enum link_type type = LINK_ETHERNET;
	const char *suffix = "";
	const char *driver;
	size_t name_size;

	remove_spaces_around_commas(value);
	name_size = strcspn(value, ",");
	if (name_size == 0 || strcspn(value, " =") < name_size)
		return parser_expected(
			p, "DPDK devargs, such as 0000:3b:00.0 or net_ipoib0,ibdev=mlx5_0", value);
	/* DPDK lets the bus's name come first. */
	driver = strncmp(value, "vdev:", strlen("vdev:")) == 0 ? value + strlen("vdev:") : value;
	if (strncmp(driver, IPOIB_DRIVER, strlen(IPOIB_DRIVER)) == 0) {
		type = LINK_IPOIB;
		suffix = framing_suffix(p, value + name_size + (value[name_size] == ','));
		if (suffix == NULL)
			return -EINVAL;
	}
	device->line = p->line;
	device->name = strndup(driver, strcspn(driver, ","));
	if (device->name == NULL || asprintf(&device->devargs, "%s%s", value, suffix) < 0) {
		device->devargs = NULL;
		return parser_out_of_memory(p);
	}
	return type;
}
