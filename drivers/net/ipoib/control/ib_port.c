/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "control/ib_port.h"
#include "wire/sa.h"

/* Widths and speeds are reported as one bit each. */
static uint32_t
value_of_bit(const uint32_t values[8], uint8_t bit)
{
	return bit == 0 ? 0 : values[rte_bsf32(bit)];
}

static uint32_t
speed_mbps(const struct ibv_port_attr *attr)
{
	static const uint32_t lanes[8] = {1, 4, 8, 12, 2};
	/* SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR: the rates that ibstat prints. */
	static const uint32_t lane_mbps[8] = {2500,  5000,  10000, 10000,
					      14000, 25000, 50000, 100000};

	return value_of_bit(lanes, attr->active_width) *
	       value_of_bit(lane_mbps, attr->active_speed);
}

int
ipoib_ib_port_read(struct ibv_context *context, uint8_t number, struct ipoib_ib_port *port)
{
	struct ibv_port_attr attr;
	union ibv_gid gid;
	int ret = ibv_query_port(context, number, &attr);

	if (ret != 0)
		return ret == ENOMEM ? -EAGAIN : -ret;
	if (ibv_query_gid(context, number, 0, &gid) != 0)
		return -EAGAIN;
	*port = (struct ipoib_ib_port){
		.speed_mbps = speed_mbps(&attr),
		.lid = attr.lid,
		.sm_lid = attr.sm_lid,
		.max_mtu = ipoib_mtu_of_code(attr.max_mtu),
		.pkey_count = RTE_MIN(attr.pkey_tbl_len, IPOIB_MAX_PKEYS),
		.state = attr.state,
		.lmc = attr.lmc,
		.sm_sl = attr.sm_sl,
		.needs_grh = (attr.flags & IBV_QPF_GRH_REQUIRED) != 0,
	};
	memcpy(&port->gid, gid.raw, sizeof(port->gid));
	for (int i = 0; i < port->pkey_count; i++) {
		rte_be16_t pkey;

		if (ibv_query_pkey(context, number, i, &pkey) != 0)
			return -EAGAIN;
		port->pkeys[i] = rte_be_to_cpu_16(pkey);
	}
	return 0;
}

int
ipoib_ib_port_pkey_index(const struct ipoib_ib_port *port, uint16_t pkey)
{
	int limited = -1;

	for (int i = 0; i < port->pkey_count; i++) {
		if (port->pkeys[i] == (pkey | IPOIB_PKEY_FULL_MEMBER))
			return i;
		if (port->pkeys[i] == (pkey & ~IPOIB_PKEY_FULL_MEMBER) && limited < 0)
			limited = i;
	}
	return limited;
}
