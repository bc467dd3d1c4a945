/* SPDX-License-Identifier: BSD-3-Clause */
#include <string.h>

#include <infiniband/mad.h>

#include "sma.h"

#define CAPABILITY2_2X (1U << 4)
#define CAPABILITY2_HDR (1U << 5)
#define CAPABILITY2_NDR (1U << 10)
#define ONLY_VL0 1

/* Fields that a port gives back as they were set, and otherwise ignores. */
static const enum MAD_FIELDS remembered_fields[] = {
	IB_PORT_MKEY_LEASE_F,	  IB_PORT_MKEY_PROT_BITS_F, IB_PORT_VL_HIGH_LIMIT_F,
	IB_PORT_VL_STALL_COUNT_F, IB_PORT_HOQ_LIFE_F,	    IB_PORT_LOCAL_PHYS_ERR_F,
	IB_PORT_OVERRUN_ERR_F,
};

static bool
is_end_port(struct topology *topology, struct port *port)
{
	return end_port(topology, port) == port;
}

/* From FDR up, the speed is in a second set of fields, and the first says QDR. */
static void
describe_link(const struct port *port, uint8_t *data)
{
	unsigned int basic = MIN(port->speed, SPEED_QDR), extended = port->speed / SPEED_FDR;
	unsigned int all_basic = 2 * basic - 1, all_extended = extended != 0 ? 2 * extended - 1 : 0;

	mad_set_field(data, 0, IB_PORT_LINK_WIDTH_SUPPORTED_F, port->width | 1);
	mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ENABLED_F, port->width | 1);
	mad_set_field(data, 0, IB_PORT_LINK_WIDTH_ACTIVE_F, port->width);
	mad_set_field(data, 0, IB_PORT_LINK_SPEED_SUPPORTED_F, all_basic);
	mad_set_field(data, 0, IB_PORT_LINK_SPEED_ENABLED_F, all_basic);
	mad_set_field(data, 0, IB_PORT_LINK_SPEED_ACTIVE_F, basic);
	mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_SUPPORTED_F, all_extended);
	mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ENABLED_F, all_extended);
	mad_set_field(data, 0, IB_PORT_LINK_SPEED_EXT_ACTIVE_F, extended);
	mad_set_field(data, 0, IB_PORT_STATE_F, port->state);
	mad_set_field(data, 0, IB_PORT_PHYS_STATE_F, port_physical_state(port));
	mad_set_field(data, 0, IB_PORT_LINK_DOWN_DEF_F, PHYS_POLLING);
	mad_set_field(data, 0, IB_PORT_MTU_CAP_F, port->mtu_cap);
	mad_set_field(data, 0, IB_PORT_NEIGHBOR_MTU_F, port->mtu);
	mad_set_field(data, 0, IB_PORT_VL_CAP_F, ONLY_VL0);
	mad_set_field(data, 0, IB_PORT_OPER_VLS_F, ONLY_VL0);
}

void
port_info_get(struct topology *topology, struct port *port, const struct port *entry, uint8_t *data)
{
	memcpy(data, port_settings(topology, port)->port_info, UMAD_LEN_SMP_DATA);
	describe_link(port, data);
	mad_set_field(data, 0, IB_PORT_LOCAL_PORT_F, port_number(entry));
	mad_set_field(data, 0, IB_PORT_PART_EN_INB_F, port->check_pkey_in);
	mad_set_field(data, 0, IB_PORT_PART_EN_OUTB_F, port->check_pkey_out);
	if (!is_end_port(topology, port))
		return;
	mad_set_field64(data, 0, IB_PORT_GID_PREFIX_F, port->gid_prefix);
	mad_set_field(data, 0, IB_PORT_LID_F, port->lid);
	mad_set_field(data, 0, IB_PORT_LMC_F, port->lmc);
	mad_set_field(data, 0, IB_PORT_SMLID_F, port->sm_lid);
	mad_set_field(data, 0, IB_PORT_SMSL_F, port->sm_sl);
	mad_set_field(data, 0, IB_PORT_CAPMASK_F, port->capabilities);
	mad_set_field(data, 0, IB_PORT_CAPMASK2_F,
		      CAPABILITY2_2X | CAPABILITY2_HDR | CAPABILITY2_NDR);
	mad_set_field(data, 0, IB_PORT_GUID_CAP_F, 1);
	mad_set_field(data, 0, IB_PORT_SUBN_TIMEOUT_F, port->subnet_timeout);
}

static bool
is_acceptable(struct topology *topology, struct port *port, uint8_t *data)
{
	unsigned int state = mad_get_field(data, 0, IB_PORT_STATE_F);
	unsigned int physical = mad_get_field(data, 0, IB_PORT_PHYS_STATE_F);

	if (is_end_port(topology, port) && (mad_get_field(data, 0, IB_PORT_LID_F) >= FIRST_MLID ||
					    mad_get_field(data, 0, IB_PORT_SMLID_F) >= FIRST_MLID))
		return false;
	if (mad_get_field(data, 0, IB_PORT_NEIGHBOR_MTU_F) > port->mtu_cap ||
	    (physical != 0 && physical != PHYS_POLLING))
		return false;
	if (state == IBV_PORT_NOP || state == IBV_PORT_DOWN || state == port->state)
		return true;
	return (state == IBV_PORT_ARMED || state == IBV_PORT_ACTIVE) && state == port->state + 1U;
}

static void
set_addresses(struct topology *topology, struct port *port, uint8_t *data)
{
	struct hca *hca = port_hca(topology, port);

	port->gid_prefix = mad_get_field64(data, 0, IB_PORT_GID_PREFIX_F);
	port->lid = mad_get_field(data, 0, IB_PORT_LID_F);
	port->sm_lid = mad_get_field(data, 0, IB_PORT_SMLID_F);
	port->sm_sl = mad_get_field(data, 0, IB_PORT_SMSL_F);
	port->subnet_timeout = mad_get_field(data, 0, IB_PORT_SUBN_TIMEOUT_F);
	if (hca == NULL)
		return;
	port->lmc = mad_get_field(data, 0, IB_PORT_LMC_F);
	hca->reregister |= mad_get_field(data, 0, IB_PORT_CLIENT_REREG_F) != 0;
}

static void
set_state(struct topology *topology, struct port *port, uint8_t *data)
{
	unsigned int state = mad_get_field(data, 0, IB_PORT_STATE_F);

	if (!port->cabled || port->state == IBV_PORT_DOWN)
		return;
	/* A link that is told to go down trains again at once. */
	if (state == IBV_PORT_DOWN || mad_get_field(data, 0, IB_PORT_PHYS_STATE_F) == PHYS_POLLING)
		link_set_state(topology, port, IBV_PORT_INIT);
	else if (state != IBV_PORT_NOP)
		port->state = state;
}

uint16_t
port_info_set(struct topology *topology, struct port *port, uint8_t *data)
{
	uint8_t *remembered = port_settings(topology, port)->port_info;
	unsigned int mtu = mad_get_field(data, 0, IB_PORT_NEIGHBOR_MTU_F);

	if (!is_acceptable(topology, port, data))
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	mad_set_field64(remembered, 0, IB_PORT_MKEY_F, mad_get_field64(data, 0, IB_PORT_MKEY_F));
	for (size_t i = 0; i < ARRAY_SIZE(remembered_fields); i++)
		mad_set_field(remembered, 0, remembered_fields[i],
			      mad_get_field(data, 0, remembered_fields[i]));
	if (mtu != 0)
		port->mtu = mtu;
	if (is_end_port(topology, port)) {
		set_addresses(topology, port, data);
	} else {
		port->check_pkey_in = mad_get_field(data, 0, IB_PORT_PART_EN_INB_F) != 0;
		port->check_pkey_out = mad_get_field(data, 0, IB_PORT_PART_EN_OUTB_F) != 0;
	}
	set_state(topology, port, data);
	return UMAD_STATUS_SUCCESS;
}
