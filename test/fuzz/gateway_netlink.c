/* SPDX-License-Identifier: BSD-3-Clause */

/* The kernel's messages about addresses and routes, through the mirror and into a merged config. */

#include <linux/rtnetlink.h>
#include <stdlib.h>

#include "gateway_tables.h"
#include "host/messages.h"
#include "tables/merge.h"
#include "target.h"

/* Building the tables takes milliseconds, so only inputs of some sizes get that far. */
#define SIZES_PER_PLAN 32

/* A record is one of these or a change of a route, and then a message without its header. */
#define ADDRESS (MIRROR_LIST + 1)

enum {
	TAKEN_ADDRESS,
	TAKEN_ROUTE,
	MULTIPATH,
	SKIPPED
};
static const char *const goals[] = {"an address in use", "a route in use", "several next hops",
				    "something that the gateway cannot use", NULL};

static const char config_text[] =
	"[interface a]\ndevice = net_ipoib0\naddress = 192.0.2.1/24\naddress = 2001:db8::1/64\n"
	"host_interface = a\n"
	"[interface b]\ndevice = net_null0\naddress = 198.51.100.1/24\nhost_interface = b\n"
	"[interface c]\ndevice = net_null1\naddress = 203.0.113.1/24\n"
	"[routes]\nroute = 10.0.0.0/8 via 192.0.2.9\n";

/* The twins have the indexes 1 and 2. The byte order is little-endian. */
#define ROUTE(change, family, length, type) change family length "0000 fe0000" type "00000000"
#define VIA_A "08000500 c0000209 08000400 01000000"
#define HOST_6 "20010db8000000000000000000000009"

static const char *const seeds[] = {
	"04 02200000 01000000 08000200 c0000264|04 02180000 02000000 08000100 c6120001",
	"04 0a400000 01000000 14000100" HOST_6 "|04 0a400000 02000000 14000100" HOST_6,
	ROUTE("00", "02", "10", "01") "08000100 ac100000 08000600 14000000" VIA_A
				      "|" ROUTE("01", "02", "10", "06") "08000100 ac100000|" ROUTE(
					      "02", "02", "10", "06") "08000100 ac100000",
	ROUTE("03", "02", "00", "01") "24000900 10000000 01000000 08000500 c0000209 10000000 "
				      "02000000 08000500 c6336409",
	ROUTE("00", "0a", "00", "01") "14000500" HOST_6 "08000400 01000000|" ROUTE(
		"00", "02", "00", "01") "16001200 0a00" HOST_6 "0000 08000400 01000000",
	ROUTE("00", "02", "08", "01") "08000100 0a000000 08000f00 fe000000 08001e00 "
				      "05000000|" ROUTE("00", "02", "00", "01") "04001600" VIA_A,
	NULL,
};

static struct config *written;
static struct mirror mirror;

static void
start(void)
{
	FILE *file = fmemopen((void *)config_text, strlen(config_text), "r");
	struct config_error error;

	CHECK(file != NULL);
	written = config_read(file, &error);
	CHECK(written != NULL);
	fclose(file);
}

static void
take_route(const struct nlmsghdr *message, enum mirror_change change)
{
	union mirror_route_room room;

	if (!message_route(message, &mirror, &room))
		return;
	CHECK(room.route.hop_count <= CONFIG_MAX_ROUTE_HOPS);
	CHECK(room.route.prefix.length <= ip_bits(&room.route.prefix.addr));
	if (room.route.hop_count > 1)
		fuzz_reach(MULTIPATH);
	CHECK(mirror_change_route(&mirror.routes, change, &room.route) != MIRROR_NO_MEMORY);
}

static void
take(struct bytes record)
{
	const unsigned int kind = fuzz_next_byte(&record) % (ADDRESS + 1);
	struct nlmsghdr *message = malloc(sizeof(*message) + record.size);
	struct ip_prefix address;
	int twin;

	CHECK(message != NULL);
	*message = (struct nlmsghdr){.nlmsg_len = sizeof(*message) + record.size};
	memcpy(message + 1, record.data, record.size);
	twin = mirror_find_twin(&mirror, message_ifindex(message));
	if (kind != ADDRESS)
		take_route(message, kind);
	else if (twin >= 0 && message_address(message, &address))
		mirror_add_address(&mirror.twins[twin], &address);
	free(message);
}

static void
check_merger(void)
{
	struct merger *merger = merger_create(written, &mirror);

	CHECK(merger != NULL);
	check_config(&merger->config);
	if (merger->addresses > 0)
		fuzz_reach(TAKEN_ADDRESS);
	if (merger->routes > 0)
		fuzz_reach(TAKEN_ROUTE);
	if (merger->skipped.count > 0)
		fuzz_reach(SKIPPED);
	merger_free(merger);
}

static void
run(const uint8_t *data, size_t size)
{
	struct bytes input = {data, size}, record;

	mirror.twin_count = 2;
	mirror.twins[0] = (struct mirror_twin){.name = {"a"}, .ifindex = 1};
	mirror.twins[1] = (struct mirror_twin){.name = {"b"}, .ifindex = 2};
	while (fuzz_next_record(&input, &record))
		take(record);
	check_merger();
	if (size % SIZES_PER_PLAN == 0)
		check_plan(written, &mirror);
	mirror_clear_routes(&mirror.routes);
}

const struct fuzz_target netlink_target = {"netlink",	       start,	      run, 5000,
					   .hex_seeds = seeds, .goals = goals};
