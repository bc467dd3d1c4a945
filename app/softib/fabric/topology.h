/* SPDX-License-Identifier: BSD-3-Clause */
/* The nodes, adapters, switches and cables of a fabric. No I/O happens here. */
#ifndef SOFTIB_TOPOLOGY_H
#define SOFTIB_TOPOLOGY_H

#include <infiniband/umad_sm.h>

#include "common/subnet.h"
#include "config.h"

/* What only the management agents need to know about a port. */
struct port_settings {
	uint8_t port_info[UMAD_LEN_SMP_DATA]; /* holds the fields that the SM sets to no effect */
	uint64_t cleared_traffic[TRAFFIC_COUNT];
	uint64_t cleared_link_downs;
};

/* A port as its host sees it. */
struct port_view {
	uint8_t state, lmc, sm_sl;
	uint16_t lid, sm_lid;
	uint32_t capabilities;
	uint64_t gid_prefix, guid;
	uint16_t pkeys[PKEY_TABLE_SIZE];
};

/* A section of the fabric file: a host on which programs can run, or a further adapter of one. */
struct node {
	struct node_config config;
	bool hidden;
	struct hca *hca; /* or NULL */
};

/* A fault that strikes a share of MADs, the same ones on every run with its seed. */
struct chance {
	unsigned int percent;
	unsigned short state[3];
};

struct mad_faults {
	struct chance sa_loss, sa_busy, cm_loss;
	unsigned int sa_delay_ms;
	unsigned int joins_to_refuse;
};

/* The fabric process's side of an adapter. */
struct hca {
	struct node *node;
	struct adapter *adapter;
	bool present;
	uint64_t unbuffered_before; /* packets that found no buffer before it was last put in */
	struct port_settings settings;
	struct port_view published;
	bool reregister; /* the SM asked for it, and the host is yet to be told */
	uint16_t wanted_lid; /* for the next SM that starts, or 0 */
	struct mad_faults mad_faults;
	uint64_t sa_queries[QUERY_COUNT];
	int leave_status; /* the SA's answer to "softib fault NODE leave", or -1 until then */
};

struct switch_settings {
	struct port_settings ports[MAX_SWITCH_PORTS];
	struct port *trunk; /* its port to the next switch, or NULL */
	uint8_t life_time;
	bool port_state_changed;
};

struct topology {
	struct subnet *subnet;
	enum adapter_kind wire;
	unsigned int sa_mtu;
	struct path_grh path_grh;
	unsigned int node_count;
	struct node nodes[MAX_NODES + MANAGER_NODES];
	struct hca hcas[MAX_ADAPTERS];
	struct hca *managers[MANAGER_NODES];
	struct switch_settings switches[MAX_SWITCHES];
};

/* The LID that the adapter will have once an SM has started. */
static inline unsigned int
hca_next_lid(const struct hca *hca)
{
	return hca->wanted_lid != 0 ? hca->wanted_lid : hca->adapter->port.lid;
}

/* Both structures must start zeroed. */
void topology_build(struct topology *topology, struct subnet *subnet,
		    const struct fabric_config *config);

const struct node *topology_node(const struct topology *topology, const char *name);

/* The adapter that is uverbsN and umadN on that host, or NULL. */
struct hca *topology_hca(struct topology *topology, const char *host, unsigned int device_number);

/* Starts the adapter afresh, as its node's configuration describes it. */
void hca_insert(struct topology *topology, struct hca *hca);
void hca_remove(struct topology *topology, struct hca *hca);
/* The port of a virtual function is down until it has one. */
void hca_give_guid(struct topology *topology, struct hca *hca, uint64_t guid);

/* Returns NULL for a switch's port. */
struct hca *port_hca(struct topology *topology, const struct port *port);
struct port_settings *port_settings(struct topology *topology, const struct port *port);

/* The port of this number on the same device, or NULL. An adapter's only port is number 1. */
struct port *port_sibling(struct topology *topology, struct port *port, unsigned int number);

/* The same for a MAD that came in by this port: on an adapter, 0 names that port too. */
struct port *port_addressed(struct topology *topology, struct port *entry, unsigned int number);
unsigned int port_number(const struct port *port);

/* The port that holds the device's LID and GUID: on a switch, port 0. */
struct port *end_port(struct topology *topology, struct port *port);

/* Sets both ends of a cable to IBV_PORT_DOWN or IBV_PORT_INIT. */
void link_set_state(struct topology *topology, struct port *port, enum ibv_port_state state);

struct port_view port_view(const struct port *port);
const char *port_state_name(unsigned int state);

#endif
