/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The memory that the fabric process shares with every adapter library. The fabric writes the
 * topology once and what the subnet manager programs as it arrives. The libraries read both to
 * forward their own packets, so no packet passes through the fabric process.
 *
 * Each process maps it at another address, so entries refer to each other by index.
 */
#ifndef SOFTIB_SUBNET_H
#define SOFTIB_SUBNET_H

#include <stdatomic.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <infiniband/verbs.h>
#include <linux/futex.h>

#include "counters.h"
#include "identity.h"
#include "util.h"

#define MAX_ADAPTERS 64 /* a set of adapters is a 64-bit mask */
#define MAX_CLIENTS 64 /* and so is a set of clients */
#define MAX_SWITCHES 8
#define MAX_SWITCH_PORTS 64 /* with port 0 */
#define MAX_QPS 4096 /* on one adapter */
#define MAX_ATTACHMENTS 1024 /* of one client */

#define PKEY_TABLE_SIZE 128
#define PKEY_FULL_MEMBER 0x8000
#define PKEY_DEFAULT 0xffff
#define FIRST_MLID 0xc000
#define MLID_COUNT 1024
#define PERMISSIVE_LID 0xffff
#define NO_ROUTE 0xff
#define MULTICAST_QPN 0xffffff

/* Omni-Path continues the codes of enum ibv_mtu. */
#define OPA_MTU_8192 6
#define OPA_MTU_10240 7

#define PHYS_POLLING 2
#define PHYS_LINK_UP 5

/* Names a port: switch_index is ON_ADAPTER for an adapter's, whose index is then "number". */
struct port_id {
	int16_t switch_index;
	uint16_t number;
};

#define ON_ADAPTER (-1)

struct port {
	struct port_id id;
	struct port_id peer;
	_Atomic bool cabled;
	uint64_t guid;
	uint8_t mtu_cap; /* enum ibv_mtu */
	uint8_t width; /* as PortInfo and verbs encode it */
	uint8_t speed; /* as verbs encodes it */

	_Atomic uint8_t state; /* enum ibv_port_state */
	_Atomic uint8_t mtu; /* enum ibv_mtu */
	_Atomic uint8_t lmc;
	_Atomic uint8_t sm_sl;
	_Atomic uint8_t subnet_timeout;
	_Atomic bool check_pkey_in;
	_Atomic bool check_pkey_out;
	_Atomic uint16_t lid;
	_Atomic uint16_t sm_lid;
	_Atomic uint32_t capabilities;
	_Atomic uint64_t gid_prefix;
	_Atomic uint16_t pkeys[PKEY_TABLE_SIZE];

	_Atomic uint64_t traffic[TRAFFIC_COUNT];
	_Atomic uint64_t link_downs;
};

enum fault {
	FAULT_SEND,
	FAULT_RECEIVE,
	FAULT_CQ,
	FAULT_COUNT
};

#define FAULT_ANY_QP UINT32_MAX

struct adapter {
	struct port port;
	enum adapter_kind kind;
	bool compact_av;
	bool extended_lid;
	bool ethernet;
	bool grh_required;
	bool limit_locked_memory;
	_Atomic uint64_t clients;
	_Atomic uint32_t qpns_issued;
	_Atomic uint32_t qp_owners[MAX_QPS]; /* by QPN modulo the size: QPN << 8 | client, or 0 */
	_Atomic uint32_t faults[FAULT_COUNT]; /* the QPN that is to fail next, or 0 */
	_Atomic bool congested;
	_Atomic uint32_t setup_countdown; /* which set-up call from now is to fail, or 0 */
	_Atomic uint32_t setup_failed; /* the enum setup_call that then did */
	_Atomic bool counters_changed; /* since the fabric wrote them to sysfs */
	_Atomic uint64_t messages[MESSAGES_COUNT];
	_Atomic uint64_t drops[DROP_COUNT];
	_Atomic uint64_t violations[RULE_COUNT];
};

struct ib_switch {
	unsigned int port_count; /* without port 0 */
	struct port ports[MAX_SWITCH_PORTS];
	_Atomic uint16_t top_lid;
	_Atomic uint8_t unicast[FIRST_MLID];
	_Atomic uint64_t multicast[MLID_COUNT];
};

enum object_type {
	OBJECT_PD,
	OBJECT_MR,
	OBJECT_CQ,
	OBJECT_QP,
	OBJECT_SRQ,
	OBJECT_UAR,
	OBJECT_AH,
	OBJECT_TYPE_COUNT
};

/* One QP's membership of a multicast group. The entry is free while qpn is 0. */
struct attachment {
	_Atomic uint32_t qpn;
	uint16_t mlid;
	union ibv_gid mgid;
};

/* An open verbs context. */
struct client {
	_Atomic uint32_t wakeups; /* a futex, raised by whoever has work for the engine */
	_Atomic bool sleeping;
	_Atomic bool orphaned; /* its adapter was taken out */
	_Atomic uint64_t senders; /* the clients that have ever opened a lane to this one */
	_Atomic uint32_t objects[OBJECT_TYPE_COUNT];
	_Atomic uint32_t relaxed_mrs; /* those with IBV_ACCESS_RELAXED_ORDERING */
	_Atomic uint32_t attachments_end;
	struct attachment attachments[MAX_ATTACHMENTS];
};

/* Each position holds a count of packets in its upper half and of bytes in its lower half. */
struct lane_positions {
	_Alignas(64) _Atomic uint64_t written;
	_Alignas(64) _Atomic uint64_t read;
};

struct subnet {
	unsigned int adapter_count;
	unsigned int switch_count;
	unsigned int receive_grace_ms;
	uint64_t extended_lids; /* the adapters that have one */
	_Atomic uint32_t capture_generation;
	struct adapter adapters[MAX_ADAPTERS];
	struct ib_switch switches[MAX_SWITCHES];
	struct client clients[MAX_CLIENTS];
	struct lane_positions lanes[MAX_CLIENTS][MAX_CLIENTS]; /* by receiver, then sender */
};

static inline struct port *
subnet_port(struct subnet *subnet, struct port_id id)
{
	if (id.switch_index == ON_ADAPTER)
		return &subnet->adapters[id.number].port;
	return &subnet->switches[id.switch_index].ports[id.number];
}

static inline void
client_wake(struct client *client)
{
	client->wakeups++;
	if (client->sleeping)
		syscall(SYS_futex, &client->wakeups, FUTEX_WAKE, 1, NULL, NULL, 0);
}

/* Counts a set-up call, and tells whether it is the one that "softib fault" wants to fail. */
static inline bool
setup_fails(struct adapter *adapter, enum setup_call call)
{
	uint32_t left = adapter->setup_countdown;

	while (left != 0 &&
	       !atomic_compare_exchange_weak(&adapter->setup_countdown, &left, left - 1))
		;
	if (left == 1)
		adapter->setup_failed = call;
	return left == 1;
}

static inline unsigned int
mtu_bytes(unsigned int code)
{
	return 128U << code;
}

static inline bool
is_multicast_lid(uint16_t lid)
{
	return lid >= FIRST_MLID && lid != PERMISSIVE_LID;
}

static inline uint16_t
port_path_mask(const struct port *port)
{
	return (1U << port->lmc) - 1;
}

static inline bool
port_owns_lid(const struct port *port, uint16_t lid)
{
	return port->lid != 0 && (lid & ~port_path_mask(port)) == port->lid;
}

/* Such a port forwards by an ordinary LID here, but hosts are shown 0 in its place. */
static inline bool
lid_is_extended(const struct subnet *subnet, uint16_t lid)
{
	for (uint64_t rest = subnet->extended_lids; rest != 0;) {
		if (port_owns_lid(&subnet->adapters[take_lowest(&rest)].port, lid))
			return true;
	}
	return false;
}

static inline uint8_t
port_physical_state(const struct port *port)
{
	return port->state == IBV_PORT_DOWN ? PHYS_POLLING : PHYS_LINK_UP;
}

static inline union ibv_gid
port_gid(const struct port *port)
{
	return (union ibv_gid){.global = {htobe64(port->gid_prefix), htobe64(port->guid)}};
}

static inline bool
pkey_is_valid(uint16_t pkey)
{
	return (pkey & ~PKEY_FULL_MEMBER) != 0;
}

static inline bool
same_partition(uint16_t a, uint16_t b)
{
	return pkey_is_valid(a) && ((a ^ b) & ~PKEY_FULL_MEMBER) == 0;
}

/* Two limited members of a partition may not talk to each other. */
static inline bool
pkeys_match(uint16_t a, uint16_t b)
{
	return same_partition(a, b) && ((a | b) & PKEY_FULL_MEMBER) != 0;
}

#endif
