/* SPDX-License-Identifier: BSD-3-Clause */

/* The values of 'device' and 'member'. */

#include <stdlib.h>
#include <string.h>

#include <rte_kvargs.h>
#include <rte_pmd_ipoib.h>

#include "config/keys.h"

#define IPOIB_DRIVER "net_ipoib"
#define NATIVE_FRAMING "framing=native"

static void
remove_spaces_around(char *text, char separator)
{
	char *out = text;

	for (const char *in = text; *in != '\0'; in++) {
		if (*in != ' ' || (in[1] != separator && (out == text || out[-1] != separator)))
			*out++ = *in;
	}
	*out = '\0';
}

/* Gives 1 if the key has that value, -1 if it has another, and 0 if it is not given. */
static int
compare_devarg(const struct rte_kvargs *list, const char *key, const char *value)
{
	for (unsigned int i = 0; i < list->count; i++) {
		const struct rte_kvargs_pair *pair = &list->pairs[i];

		if (strcasecmp(pair->key, key) == 0)
			return pair->value != NULL && strcasecmp(pair->value, value) == 0 ? 1 : -1;
	}
	return 0;
}

/* The driver judges them now, so that a mistake in them costs no port that is open. */
static int
parse_ipoib_devargs(struct parser *p, char *value, struct config_device *device)
{
	char text[RTE_PMD_IPOIB_DEVARGS_TEXT_SIZE];
	const char *arguments = value + strcspn(value, ",");
	struct rte_kvargs *list;
	int framing;

	remove_spaces_around(value, '=');
	arguments += *arguments == ',';
	list = rte_kvargs_parse(arguments, NULL);
	if (list == NULL)
		return parser_expected(p, "KEY=VALUE pairs after the device's name", arguments);
	framing = compare_devarg(list, "framing", "native");
	device->is_connected = compare_devarg(list, "mode", "connected") > 0;
	rte_kvargs_free(list);
	if (framing < 0)
		return parser_expected(p, "no framing, because the gateway sets " NATIVE_FRAMING,
				       arguments);
	if (asprintf(&device->devargs, "%s%s", value, framing == 0 ? "," NATIVE_FRAMING : "") < 0) {
		device->devargs = NULL;
		return parser_out_of_memory(p);
	}
	if (rte_pmd_ipoib_devargs_check(config_device_arguments(device), text) < 0)
		return parser_mistake(p, "%s: expected arguments that net_ipoib takes: %s", p->key,
				      text);
	device->settings = strdup(text);
	return 0;
}

int
parse_devargs(struct parser *p, char *value, struct config_device *device)
{
	const char *driver;
	size_t name_size;
	bool is_ipoib;

	remove_spaces_around(value, ',');
	name_size = strcspn(value, ",");
	if (name_size == 0 || strcspn(value, " =") < name_size)
		return parser_expected(
			p, "DPDK devargs, such as 0000:3b:00.0 or net_ipoib0,ibdev=mlx5_0", value);
	/* DPDK lets the bus's name come first. */
	driver = strncmp(value, "vdev:", strlen("vdev:")) == 0 ? value + strlen("vdev:") : value;
	device->line = p->line;
	device->name = strndup(driver, strcspn(driver, ","));
	if (device->name == NULL)
		return parser_out_of_memory(p);
	is_ipoib = strncmp(device->name, IPOIB_DRIVER, strlen(IPOIB_DRIVER)) == 0;
	if (is_ipoib && parse_ipoib_devargs(p, value, device) < 0)
		return -EINVAL;
	if (!is_ipoib && (device->devargs = strdup(value)) != NULL)
		device->settings = strdup(config_device_arguments(device));
	if (device->settings == NULL)
		return parser_out_of_memory(p);
	return is_ipoib ? LINK_IPOIB : LINK_ETHERNET;
}
