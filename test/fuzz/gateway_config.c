/* SPDX-License-Identifier: BSD-3-Clause */

/* The gateway's config file, and the routing tables that are built from it. No device is opened. */

#include "gateway_rig.h"
#include "gateway_tables.h"

/* Building the tables takes milliseconds, so only files of some sizes get that far. */
#define SIZES_PER_PLAN 16

enum {
	ACCEPTED,
	MISTAKE,
	ROUTED
};
static const char *const goals[] = {"an accepted file", "a mistake", "routing tables", NULL};

static const char *const seeds[] = {
	(RIG_CONFIG("host_interface = twin\n[host]\nrate = 100\n")),
	"\xef\xbb\xbf[Interface a] ; comment\r\n  device = \"net_tap0,iface=x\"\r\n"
	"address = fe80::1/64\r\naddress = 10.0.0.1/31\r\nlcores = 1,4-7\r\ntable = t\r\n"
	"[routes t]\r\nroute = default via fe80::2%a via fe80::3 dev a\r\n"
	"[metrics]\r\nlisten = [::1]:9100\r\n[forwarding]\r\nlongest_sleep = 5ms\r\nmss_clamp = "
	"1400",
	NULL,
};

static void
check_mistake(const struct config_error *error, const uint8_t *data, size_t size)
{
	unsigned int lines = 1;

	for (size_t i = 0; i < size; i++)
		lines += data[i] == '\n' || data[i] == '\r';
	CHECK(error->line >= 1 && error->line <= lines);
	/* A message that is cut off has lost its cure. */
	CHECK(error->text[0] != '\0' && strlen(error->text) < sizeof(error->text) - 1);
	fuzz_reach(MISTAKE);
}

static void
run(const uint8_t *data, size_t size)
{
	static const struct mirror nothing_mirrored;
	FILE *file = fmemopen((void *)data, size, "r");
	struct config_error error = {0};
	struct config *config;

	CHECK(file != NULL);
	config = config_read(file, &error);
	fclose(file);
	if (config == NULL) {
		check_mistake(&error, data, size);
		return;
	}
	check_config(config);
	if (size % SIZES_PER_PLAN == 0) {
		check_plan(config, &nothing_mirrored);
		fuzz_reach(ROUTED);
	}
	config_free(config);
	fuzz_reach(ACCEPTED);
}

const struct fuzz_target config_target = {"config", NULL,	    run,  10000, seeds,
					  NULL,	    "gateway*.ini", goals};
