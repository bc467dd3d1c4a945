/* SPDX-License-Identifier: BSD-3-Clause */

/* What the subnet manager has made of a physical port. */

#ifndef IPOIB_IB_PORT_H
#define IPOIB_IB_PORT_H

#include <infiniband/verbs.h>

#include "wire/address.h"

/* Adapters have 128 or fewer. Entries past this limit are not looked at. */
#define IPOIB_MAX_PKEYS 1024

/* Without padding, so that two readings can be compared as bytes. */
struct ipoib_ib_port {
	struct ipoib_gid gid;
	uint32_t speed_mbps;
	uint16_t lid;
	uint16_t sm_lid;
	uint16_t max_mtu;
	uint16_t pkey_count;
	uint8_t state; /* enum ibv_port_state */
	uint8_t lmc;
	uint8_t sm_sl;
	bool needs_grh;
	uint16_t pkeys[IPOIB_MAX_PKEYS];
};

/* Returns 0, -EAGAIN if the process lacks memory or descriptors for now, or another errno. */
int ipoib_ib_port_read(struct ibv_context *context, uint8_t number, struct ipoib_ib_port *port);
/* The same, but it leaves the P_Keys as they are. Each of those may cost a firmware command. */
int ipoib_ib_port_read_state(struct ibv_context *context, uint8_t number,
			     struct ipoib_ib_port *port);
/* In the codes of verbs' active_width and active_speed_ex. */
uint32_t ipoib_link_speed_mbps(uint32_t width, uint32_t speed);
/* The static rate to give ConnectX-3 for a path's rate. */
uint8_t ipoib_ib_port_mlx4_rate(const struct ipoib_ib_port *port, uint8_t rate_code);
/* The index of a partition's key, a full member's if there is one, or -1. */
int ipoib_ib_port_pkey_index(const struct ipoib_ib_port *port, uint16_t pkey);

/* Which of the port's LIDs this is. */
static inline uint8_t
ipoib_ib_port_path_bits(const struct ipoib_ib_port *port, uint16_t lid)
{
	return lid & ((1u << port->lmc) - 1);
}

/* The first LID of any adapter's port, since they all have the same number of LIDs. */
static inline uint16_t
ipoib_ib_port_base_lid(const struct ipoib_ib_port *port, uint16_t lid)
{
	return lid - ipoib_ib_port_path_bits(port, lid);
}

#endif /* IPOIB_IB_PORT_H */
