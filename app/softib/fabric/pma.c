/* SPDX-License-Identifier: BSD-3-Clause */
/* The performance management agent: the counters that perfquery reads. */
#include <string.h>

#include <infiniband/mad.h>

#include "sma.h"

/* 64-bit counters, but no unicast or multicast ones. */
#define CAPABILITY_EXTENDED_WIDTH (1U << 10)
#define RESPONSE_TIME 18 /* about a second */
#define SELECT_LINK_DOWNS 2
#define SELECT_FIRST_TRAFFIC 12
#define BYTES_PER_WORD 4

/* In the order of their bits in CounterSelect. */
static const struct {
	enum traffic source;
	unsigned int unit;
	enum MAD_FIELDS narrow, wide;
} counters[] = {
	{TX_BYTES, BYTES_PER_WORD, IB_PC_XMT_BYTES_F, IB_PC_EXT_XMT_BYTES_F},
	{RX_BYTES, BYTES_PER_WORD, IB_PC_RCV_BYTES_F, IB_PC_EXT_RCV_BYTES_F},
	{TX_PACKETS, 1, IB_PC_XMT_PKTS_F, IB_PC_EXT_XMT_PKTS_F},
	{RX_PACKETS, 1, IB_PC_RCV_PKTS_F, IB_PC_EXT_RCV_PKTS_F},
};

static uint16_t
class_port_info(uint8_t *data)
{
	memset(data, 0, UMAD_LEN_DM_DATA);
	mad_set_field(data, 0, IB_CPI_BASEVER_F, 1);
	mad_set_field(data, 0, IB_CPI_CLASSVER_F, 1);
	mad_set_field(data, 0, IB_CPI_CAPMASK_F, CAPABILITY_EXTENDED_WIDTH);
	mad_set_field(data, 0, IB_CPI_RESP_TIME_VALUE_F, RESPONSE_TIME);
	return UMAD_STATUS_SUCCESS;
}

static uint16_t
port_counters(struct topology *topology, struct port *entry, uint8_t *data, bool set, bool wide)
{
	unsigned int number = mad_get_field(data, 0, IB_PC_PORT_SELECT_F);
	unsigned int to_clear = set ? mad_get_field(data, 0, IB_PC_COUNTER_SELECT_F) : 0;
	const struct port *port = port_addressed(topology, entry, number);
	struct port_settings *settings;

	if (port == NULL)
		return UMAD_STATUS_INVALID_ATTR_VALUE;
	settings = port_settings(topology, port);
	memset(data, 0, UMAD_LEN_DM_DATA);
	mad_set_field(data, 0, IB_PC_PORT_SELECT_F, number);
	for (size_t i = 0; i < ARRAY_SIZE(counters); i++) {
		uint64_t *cleared = &settings->cleared_traffic[counters[i].source];
		uint64_t value = port->traffic[counters[i].source];

		if ((to_clear & BIT(wide ? i : SELECT_FIRST_TRAFFIC + i)) != 0)
			*cleared = value;
		value = (value - *cleared) / counters[i].unit;
		if (wide)
			mad_set_field64(data, 0, counters[i].wide, value);
		else
			mad_set_field(data, 0, counters[i].narrow, MIN(value, UINT32_MAX));
	}
	if (wide)
		return UMAD_STATUS_SUCCESS;
	if ((to_clear & BIT(SELECT_LINK_DOWNS)) != 0)
		settings->cleared_link_downs = port->link_downs;
	mad_set_field(data, 0, IB_PC_LINK_DOWNED_F,
		      MIN(port->link_downs - settings->cleared_link_downs, UINT8_MAX));
	return UMAD_STATUS_SUCCESS;
}

uint16_t
pma_answer(struct topology *topology, struct port *entry, struct umad_dm_packet *mad)
{
	unsigned int attribute = be16toh(mad->mad_hdr.attr_id);
	bool set = mad->mad_hdr.method == UMAD_METHOD_SET;

	if (mad->mad_hdr.class_version != 1)
		return UMAD_STATUS_BAD_VERSION;
	if (attribute == UMAD_ATTR_CLASS_PORT_INFO && !set)
		return class_port_info(mad->data);
	if (attribute == IB_GSI_PORT_COUNTERS || attribute == IB_GSI_PORT_COUNTERS_EXT)
		return port_counters(topology, entry, mad->data, set,
				     attribute == IB_GSI_PORT_COUNTERS_EXT);
	return UMAD_STATUS_ATTR_NOT_SUPPORTED;
}
