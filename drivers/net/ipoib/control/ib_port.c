/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "control/ib_port.h"
#include "wire/sa.h"

/* Widths and speeds are reported as one bit each. */
uint32_t
ipoib_link_speed_mbps(uint32_t width, uint32_t speed)
{
	static const uint32_t lanes[] = {1, 4, 8, 12, 2};
	/* SDR, DDR, QDR, FDR10, FDR, EDR, HDR, NDR, XDR: the rates that ibstat prints. */
	static const uint32_t lane_mbps[] = {2500,  5000,  10000,  10000, 14000,
					     25000, 50000, 100000, 200000};

	if (width == 0 || rte_bsf32(width) >= RTE_DIM(lanes) || speed == 0 ||
	    rte_bsf32(speed) >= RTE_DIM(lane_mbps))
		return 0;
	return lanes[rte_bsf32(width)] * lane_mbps[rte_bsf32(speed)];
}

/* The older field has 8 bits, and so stops at NDR. An older kernel leaves the newer one 0. */
static uint32_t
speed_of(const struct ibv_port_attr *attr)
{
#ifdef IPOIB_HAVE_ACTIVE_SPEED_EX
	if (attr->active_speed_ex != 0)
		return attr->active_speed_ex;
#endif
	return attr->active_speed;
}

int
ipoib_ib_port_read_state(struct ibv_context *context, uint8_t number, struct ipoib_ib_port *port)
{
	struct ibv_port_attr attr;
	union ibv_gid gid;
	int ret = ibv_query_port(context, number, &attr);

	if (ret != 0)
		return ret == ENOMEM ? -EAGAIN : -ret;
	if (ibv_query_gid(context, number, 0, &gid) != 0)
		return -EAGAIN;
	memcpy(&port->gid, gid.raw, sizeof(port->gid));
	port->speed_mbps = ipoib_link_speed_mbps(attr.active_width, speed_of(&attr));
	port->lid = attr.lid;
	port->sm_lid = attr.sm_lid;
	port->max_mtu = ipoib_mtu_of_code(attr.max_mtu);
	port->pkey_count = RTE_MIN(attr.pkey_tbl_len, IPOIB_MAX_PKEYS);
	port->state = attr.state;
	port->lmc = attr.lmc;
	port->sm_sl = attr.sm_sl;
	port->needs_grh = (attr.flags & IBV_QPF_GRH_REQUIRED) != 0;
	return 0;
}

int
ipoib_ib_port_read(struct ibv_context *context, uint8_t number, struct ipoib_ib_port *port)
{
	int ret;

	*port = (struct ipoib_ib_port){0};
	ret = ipoib_ib_port_read_state(context, number, port);
	if (ret != 0)
		return ret;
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

/*
 * libmlx4 passes any code on, but the adapter may know only those from before FDR. Linux steps down
 * to one that it knows, too. A path as fast as the port needs no limit at all.
 */
uint8_t
ipoib_ib_port_mlx4_rate(const struct ipoib_ib_port *port, uint8_t rate_code)
{
	const uint32_t mbps = ipoib_mbps_of_rate(rate_code);
	uint8_t best = IBV_RATE_2_5_GBPS;

	if (mbps == 0 || mbps >= port->speed_mbps)
		return IBV_RATE_MAX;
	for (int code = best; code <= IBV_RATE_120_GBPS; code++)
		if (ipoib_mbps_of_rate(code) <= mbps &&
		    ipoib_mbps_of_rate(code) > ipoib_mbps_of_rate(best))
			best = code;
	return best;
}
