/* SPDX-License-Identifier: BSD-3-Clause */

/* softib's fabric file and its packets. Each input goes to both parsers. */

#include <stdlib.h>
#include <string.h>

#include "common/packet.h"
#include "fabric/config.h"
#include "target.h"

enum {
	FABRIC,
	MISTAKE,
	PACKET,
	PACKET_WITH_GRH
};
static const char *const goals[] = {"a fabric", "a mistake", "a packet", "a packet with a GRH",
				    NULL};

static const char *const files[] = {
	"[fabric]\nsm = off\nlmc = 2\nreceive_grace_ms = 0\nswitches = 2\nstandby_sm = on\n[node "
	"a]\n"
	"[node b]\ndevice = ibp1s0\nmtu = 1024\nwidth = 12x\nspeed = fdr\nguid = 0xAB\nswitch = "
	"2\n",
	"[node a]\nadapter = hfi1\n[node b]\nadapter = hfi1\n",
	"[node \"cn01.hpc\"]\nguid = 0002:c903:00aa:0001\nspeed = 'NDR'\ncompact_av = yes\n",
	NULL,
};

#define GID "fe800000000000000002c90300500001"
static const char *const packets[] = {
	"00020003 00090002 6400ffff 00000148 00000001 00000b1b 00000048 08000000 00000000 0000",
	("0003c000 00140002 60000000 00201b00" GID GID
	 "6510ffff 00ffffff 00000001 00000b1b 00000048 01020304 08000000 00000000 0000"),
	"00020003 00070002 1100ffff 00000148 00000001 1f000001 00000000 0000",
	"00020003 00070002 0400ffff 00000148 80000001 08000000 00000000 0000",
	NULL,
};

static void
check_fabric(const struct fabric_config *config)
{
	CHECK(config->node_count <= MAX_NODES && config->switch_count >= 1);
	for (const struct node_config *node = config->nodes;
	     node < config->nodes + config->node_count; node++) {
		CHECK(is_valid_name(node->name, sizeof(node->name)));
		CHECK(strnlen(node->device, sizeof(node->device)) < sizeof(node->device));
		CHECK(node->switch_number >= 1 && node->switch_number <= config->switch_count);
		CHECK(node->adapter != NULL && node->mtu != NULL && node->width != NULL &&
		      node->speed != NULL);
		for (const struct node_config *other = config->nodes; other < node; other++)
			CHECK(strcmp(node->name, other->name) != 0 &&
			      (node->guid != other->guid || node->guid == 0));
	}
	fuzz_reach(FABRIC);
}

static void
read_fabric(const uint8_t *data, size_t size)
{
	FILE *file = fmemopen((void *)data, size, "r");
	char error[CONFIG_ERROR_SIZE] = "";
	struct fabric_config config;

	CHECK(file != NULL);
	if (config_read(&config, file, "f.ini", error)) {
		check_fabric(&config);
	} else {
		CHECK(strncmp(error, "f.ini:", strlen("f.ini:")) == 0);
		fuzz_reach(MISTAKE);
	}
	fclose(file);
}

static void
read_packet(const uint8_t *data, size_t size)
{
	static uint8_t once[MAX_FRAME], twice[MAX_FRAME];
	struct packet packet;

	if (!packet_decode(&packet, data, size))
		return;
	CHECK(packet_frame_size(&packet) == size && packet.length <= MAX_PAYLOAD);
	packet_encode(&packet, once);
	CHECK(packet_decode(&packet, once, size));
	packet_encode(&packet, twice);
	CHECK(memcmp(once, twice, packet_header_size(&packet)) == 0);
	fuzz_reach(packet.has_grh ? PACKET_WITH_GRH : PACKET);
}

static void
run(const uint8_t *data, size_t size)
{
	read_fabric(data, size);
	read_packet(data, size);
}

static const struct fuzz_target target = {"softib", NULL,    run,	    20000,
					  files,    packets, "fabric*.ini", goals};

const struct fuzz_target *const fuzz_targets[] = {&target, NULL};
