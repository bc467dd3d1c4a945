/* SPDX-License-Identifier: BSD-3-Clause */
/* The fabric file. doc/softib.md describes its settings. */
#ifndef SOFTIB_CONFIG_H
#define SOFTIB_CONFIG_H

#include <stdio.h>

#include "common/channel.h"
#include "common/subnet.h"

#define MAX_NODES 32
#define MANAGER_NODES 2 /* hidden nodes for OpenSM, named sm1 and so on */
#define DEVICE_NAME_SIZE 20 /* libibumad's limit */
#define CONFIG_ERROR_SIZE 512

/* A locally administered range, which no real device has: OpenSM can bind to no other port. */
#define INTERNAL_GUID_BASE UINT64_C(0x0202c90300000000)

struct choice {
	const char *name;
	unsigned int value;
	unsigned int amount; /* lanes of a width, or tenths of Gb/s of a lane's speed */
};

struct node_config {
	char name[NAME_SIZE];
	char host[NAME_SIZE]; /* whose programs see its adapter: itself, or an earlier node */
	char device[DEVICE_NAME_SIZE];
	unsigned int device_number; /* among the host's adapters */
	unsigned int switch_number; /* from 1 */
	int numa_node; /* or -1 */
	uint64_t guid;
	const struct choice *adapter;
	const struct choice *ethernet;
	const struct choice *mtu;
	const struct choice *width;
	const struct choice *speed;
	const struct choice *umad_denied;
	const struct choice *limit_locked_memory;
	const struct choice *grh_required;
	const struct choice *kernel_cm;
	const struct choice *compact_av;
	const struct choice *extended_lid;
};

/* What path records say in place of OpenSM's zeros. */
struct path_grh {
	unsigned int hop_limit;
	unsigned int traffic_class;
	unsigned int flow_label;
};

struct fabric_config {
	bool start_sm;
	bool standby_sm;
	const struct choice *wire; /* the kind of adapter that the switches take */
	unsigned int switch_count;
	unsigned int sa_mtu; /* the code that SA records give for 4096 bytes */
	unsigned int lmc;
	unsigned int path_sl;
	unsigned int sm_sl;
	struct path_grh path_grh;
	unsigned int receive_grace_ms;
	unsigned int node_count;
	struct node_config nodes[MAX_NODES];
};

/* Lane speeds, as verbs encodes them. */
enum speed {
	SPEED_SDR = 1,
	SPEED_DDR = 2,
	SPEED_QDR = 4,
	SPEED_FDR = 16,
	SPEED_EDR = 32,
	SPEED_HDR = 64,
	SPEED_NDR = 128,
};

struct node_config config_default_node(const char *name, uint64_t guid);
void config_name_device(struct node_config *node);
void config_default(struct fabric_config *config);

/* On failure, error gets "NAME:LINE: what is wrong and what was expected". */
bool config_read(struct fabric_config *config, FILE *file, const char *name,
		 char error[CONFIG_ERROR_SIZE]);

/* Returns the link layer of that name, or NULL. */
const struct choice *find_link_layer(const char *name);

bool is_valid_name(const char *name, size_t room);

/* Accepts a whole string of decimal digits, or of hexadecimal ones after 0x. */
bool parse_number(const char *text, uint64_t lowest, uint64_t highest, uint64_t *number);

#define GUID_FORM "a form like 0x2c90300500001 or 0002:c903:0050:0001, not all 0 or f"
bool parse_guid(const char *text, uint64_t *guid);

#endif
