/* SPDX-License-Identifier: BSD-3-Clause */
/* The subnet management agent. libibmad knows where each field of an attribute is. */
#include <string.h>

#include <infiniband/mad.h>

#include "sma.h"

#define PKEYS_PER_BLOCK 32
#define LIDS_PER_BLOCK 64
#define MLIDS_PER_BLOCK 32
#define PORTS_PER_MASK 16

struct smp_request {
	struct topology *topology;
	struct port *entry;
	struct ib_switch *sw; /* NULL on an adapter */
	bool set;
	uint32_t modifier;
	uint8_t *data;
};

static uint16_t
load16(const uint8_t *data, unsigned int index)
{
	return data[2 * index] << 8 | data[2 * index + 1];
}

static void
store16(uint8_t *data, unsigned int index, uint16_t value)
{
	data[2 * index] = value >> 8;
	data[2 * index + 1] = value;
}

static uint16_t
node_description(const struct smp_request *request)
{
	const struct hca *hca = port_hca(request->topology, request->entry);
	char *text = memset(request->data, 0, UMAD_LEN_SMP_DATA);

	if (hca != NULL)
		snprintf(text, UMAD_LEN_SMP_DATA, "%s %s", hca->node->config.host,
			 hca->node->config.device);
	else
		snprintf(text, UMAD_LEN_SMP_DATA, "softib switch %d",
			 request->entry->id.switch_index + 1);
	return UMAD_STATUS_SUCCESS;
}

static uint16_t
node_info(const struct smp_request *request)
{
	uint8_t *data = memset(request->data, 0, UMAD_LEN_SMP_DATA);
	const struct hca *hca = port_hca(request->topology, request->entry);
	const struct identity *identity = hca != NULL ? identity_of(hca->adapter->kind) : NULL;
	const struct ib_switch *sw = request->sw;

	mad_set_field(data, 0, IB_NODE_BASE_VERS_F, 1);
	mad_set_field(data, 0, IB_NODE_CLASS_VERS_F, 1);
	mad_set_field(data, 0, IB_NODE_TYPE_F, sw != NULL ? IB_NODE_SWITCH : IB_NODE_CA);
	mad_set_field(data, 0, IB_NODE_NPORTS_F, sw != NULL ? sw->port_count : 1);
	mad_set_field64(data, 0, IB_NODE_SYSTEM_GUID_F, request->entry->guid);
	mad_set_field64(data, 0, IB_NODE_GUID_F, request->entry->guid);
	mad_set_field64(data, 0, IB_NODE_PORT_GUID_F, request->entry->guid);
	mad_set_field(data, 0, IB_NODE_PARTITION_CAP_F, PKEY_TABLE_SIZE);
	mad_set_field(data, 0, IB_NODE_DEVID_F,
		      identity != NULL ? identity->device : SWITCH_DEVICE_ID);
	mad_set_field(data, 0, IB_NODE_LOCAL_PORT_F, port_number(request->entry));
	mad_set_field(data, 0, IB_NODE_VENDORID_F,
		      identity != NULL ? identity->vendor : SWITCH_VENDOR_ID);
	return UMAD_STATUS_SUCCESS;
}

static uint16_t
switch_info(const struct smp_request *request)
{
	struct switch_settings *settings =
		&request->topology->switches[request->entry->id.switch_index];
	uint8_t *data = request->data;

	if (request->set) {
		if (mad_get_field(data, 0, IB_SW_LINEAR_FDB_TOP_F) >= FIRST_MLID)
			return UMAD_STATUS_INVALID_ATTR_VALUE;
		request->sw->top_lid = mad_get_field(data, 0, IB_SW_LINEAR_FDB_TOP_F);
		settings->life_time = mad_get_field(data, 0, IB_SW_LIFE_TIME_F);
		/* Writing a 1 clears it. */
		if (mad_get_field(data, 0, IB_SW_STATE_CHANGE_F) != 0)
			settings->port_state_changed = false;
	}
	memset(data, 0, UMAD_LEN_SMP_DATA);
	mad_set_field(data, 0, IB_SW_LINEAR_FDB_CAP_F, FIRST_MLID);
	mad_set_field(data, 0, IB_SW_MCAST_FDB_CAP_F, MLID_COUNT);
	mad_set_field(data, 0, IB_SW_LINEAR_FDB_TOP_F, request->sw->top_lid);
	mad_set_field(data, 0, IB_SW_LIFE_TIME_F, settings->life_time);
	mad_set_field(data, 0, IB_SW_STATE_CHANGE_F, settings->port_state_changed);
	mad_set_field(data, 0, IB_SW_PARTITION_ENFORCE_CAP_F, PKEY_TABLE_SIZE);
	mad_set_field(data, 0, IB_SW_PARTITION_ENF_INB_F, 1);
	mad_set_field(data, 0, IB_SW_PARTITION_ENF_OUTB_F, 1);
	return UMAD_STATUS_SUCCESS;
}

static uint16_t
port_info(const struct smp_request *request)
{
	/* The top bit says that the SM understands extended speeds. */
	unsigned int number = request->modifier & ~BIT(31);
	struct port *port = port_addressed(request->topology, request->entry, number);
	uint16_t status = UMAD_STATUS_SUCCESS;

	if (port == NULL)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	if (request->set)
		status = port_info_set(request->topology, port, request->data);
	port_info_get(request->topology, port, request->entry, request->data);
	return status;
}

static uint16_t
pkey_table(const struct smp_request *request)
{
	unsigned int first = (request->modifier & 0xffff) * PKEYS_PER_BLOCK;
	struct port *port = port_sibling(request->topology, request->entry,
					 request->sw != NULL ? request->modifier >> 16 : 1);

	if (port == NULL || first >= PKEY_TABLE_SIZE)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	for (unsigned int i = 0; i < PKEYS_PER_BLOCK; i++) {
		if (request->set)
			port->pkeys[first + i] = load16(request->data, i);
		store16(request->data, i, port->pkeys[first + i]);
	}
	return UMAD_STATUS_SUCCESS;
}

static uint16_t
unicast_table(const struct smp_request *request)
{
	_Atomic uint8_t *block;

	if (request->modifier >= FIRST_MLID / LIDS_PER_BLOCK)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	block = &request->sw->unicast[request->modifier * LIDS_PER_BLOCK];
	for (unsigned int i = 0; i < LIDS_PER_BLOCK; i++) {
		if (request->set)
			block[i] = request->data[i];
		request->data[i] = block[i];
	}
	return UMAD_STATUS_SUCCESS;
}

/* The modifier names a block of groups, and which 16 ports of their masks. */
static uint16_t
multicast_table(const struct smp_request *request)
{
	unsigned int first = (request->modifier & 0x1ff) * MLIDS_PER_BLOCK;
	unsigned int shift = (request->modifier >> 28) * PORTS_PER_MASK;

	if (first >= MLID_COUNT || shift > request->sw->port_count)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	for (unsigned int i = 0; i < MLIDS_PER_BLOCK; i++) {
		_Atomic uint64_t *ports = &request->sw->multicast[first + i];

		if (request->set)
			*ports = (*ports & ~((uint64_t)UINT16_MAX << shift)) |
				 (uint64_t)load16(request->data, i) << shift;
		store16(request->data, i, *ports >> shift);
	}
	return UMAD_STATUS_SUCCESS;
}

/* With one data VL, every SL maps to VL 0, whatever is asked for. */
static uint16_t
sl_to_vl_table(const struct smp_request *request)
{
	memset(request->data, 0, UMAD_LEN_SMP_DATA);
	return UMAD_STATUS_SUCCESS;
}

static const struct {
	uint16_t id;
	bool writable;
	bool switch_only;
	uint16_t (*answer)(const struct smp_request *request);
} attributes[] = {
	{UMAD_SM_ATTR_NODE_DESC, false, false, node_description},
	{UMAD_SM_ATTR_NODE_INFO, false, false, node_info},
	{UMAD_SM_ATTR_SWITCH_INFO, true, true, switch_info},
	{UMAD_SM_ATTR_PORT_INFO, true, false, port_info},
	{UMAD_SM_ATTR_PKEY_TABLE, true, false, pkey_table},
	{UMAD_SM_ATTR_SLVL_TABLE, true, false, sl_to_vl_table},
	{UMAD_SM_ATTR_LINEAR_FT, true, true, unicast_table},
	{UMAD_SM_ATTR_MCAST_FT, true, true, multicast_table},
};

uint16_t
sma_answer(struct topology *topology, struct port *entry, struct umad_smp *smp)
{
	int switch_index = entry->id.switch_index;
	const struct smp_request request = {
		.topology = topology,
		.entry = entry,
		.sw = switch_index == ON_ADAPTER ? NULL : &topology->subnet->switches[switch_index],
		.set = smp->method == UMAD_METHOD_SET,
		.modifier = be32toh(smp->attr_mod),
		.data = smp->data,
	};

	if (smp->class_version != 1)
		return UMAD_STATUS_BAD_VERSION;
	for (size_t i = 0; i < ARRAY_SIZE(attributes); i++) {
		if (attributes[i].id == be16toh(smp->attr_id) &&
		    (attributes[i].writable || !request.set) &&
		    (!attributes[i].switch_only || request.sw != NULL))
			return attributes[i].answer(&request);
	}
	return UMAD_STATUS_ATTR_NOT_SUPPORTED;
}
