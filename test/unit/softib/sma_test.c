/* SPDX-License-Identifier: BSD-3-Clause */
/* SMPs program a fabric, and packets then follow. Fields are given by their byte offsets. */
#include "common/route.h"
#include "fabric/sma.h"
#include "support.h"

#define PORT_INFO_LID 16
#define PORT_INFO_STATE 32
#define PORT_INFO_ENFORCEMENT 43
#define PORT_INFO_REREGISTER 51
#define SWITCH_INFO_TOP 6
#define NODES 4

static struct subnet subnet;
static struct topology topology;
static struct umad_smp smp;

static struct port *
adapter_port(unsigned int index)
{
	return &subnet.adapters[index].port;
}

static struct port *
the_switch(void)
{
	return &subnet.switches[0].ports[1];
}

/* Sends what is in smp.data, and leaves the answer there. */
static uint16_t
ask(struct port *entry, unsigned int method, uint16_t attribute, uint32_t modifier)
{
	smp.class_version = 1;
	smp.method = method;
	smp.attr_id = htobe16(attribute);
	smp.attr_mod = htobe32(modifier);
	return sma_answer(&topology, entry, &smp);
}

static uint8_t *
blank(uint8_t fill)
{
	return memset(smp.data, fill, sizeof(smp.data));
}

static uint16_t
set_port(struct port *entry, unsigned int number, uint8_t lid, unsigned int port_state)
{
	smp.data[PORT_INFO_LID + 1] = lid;
	smp.data[PORT_INFO_STATE] = port_state;
	return ask(entry, UMAD_METHOD_SET, UMAD_SM_ATTR_PORT_INFO, number);
}

static int
build(void **state __attribute__((unused)))
{
	struct fabric_config config;

	memset(&subnet, 0, sizeof(subnet));
	memset(&topology, 0, sizeof(topology));
	config_default(&config);
	topology_build(&topology, &subnet, &config);
	return 0;
}

/* Node i gets LID 10 + i, on switch port 1 + i. */
static void
bring_up(void)
{
	for (unsigned int i = 0; i < 2 * NODES; i++) {
		blank(0);
		assert_int_equal(
			set_port(adapter_port(i / 2), 0, 10 + i / 2, IBV_PORT_ARMED + i % 2), 0);
		blank(0)[PORT_INFO_ENFORCEMENT] = 0x0c;
		assert_int_equal(set_port(the_switch(), 1 + i / 2, 0, IBV_PORT_ARMED + i % 2), 0);
	}
	memcpy(blank(NO_ROUTE) + 10, (const uint8_t[]){1, 2, 3, 4}, NODES);
	assert_int_equal(ask(the_switch(), UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT, 0), 0);
	blank(0)[SWITCH_INFO_TOP + 1] = 12;
	assert_int_equal(ask(the_switch(), UMAD_METHOD_SET, UMAD_SM_ATTR_SWITCH_INFO, 0), 0);
}

static struct arrivals
send_from_first(uint16_t dlid, uint16_t pkey)
{
	return route_packet(&subnet, adapter_port(0), &(struct packet){.dlid = dlid, .pkey = pkey});
}

CASE(node_info_names_the_port_of_arrival)
{
	assert_int_equal(
		ask(&subnet.switches[0].ports[3], UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0), 0);
	assert_memory_equal(smp.data, "\x01\x01\x02\x06", 4);
	assert_int_equal(smp.data[36], 3);
	assert_int_equal(ask(adapter_port(1), UMAD_METHOD_GET, UMAD_SM_ATTR_NODE_INFO, 0), 0);
	assert_memory_equal(smp.data + 20, "\x00\x02\xc9\x03\x00\x50\x00\x02", 8);
}

CASE(a_bad_request_is_refused_and_changes_nothing)
{
	blank(0);
	assert_int_equal(set_port(adapter_port(0), 0, 9, IBV_PORT_ACTIVE),
			 UMAD_STATUS_INVALID_ATTR_VALUE);
	assert_int_equal(smp.data[PORT_INFO_STATE] & 0xf, IBV_PORT_INIT);
	assert_int_equal(adapter_port(0)->lid, 0);
	blank(0)[PORT_INFO_LID] = 0xc0;
	assert_int_equal(set_port(adapter_port(0), 0, 0, IBV_PORT_NOP),
			 UMAD_STATUS_INVALID_ATTR_VALUE);
	assert_int_equal(set_port(the_switch(), 7, 0, IBV_PORT_NOP),
			 UMAD_STATUS_INVALID_ATTR_VALUE);
	assert_int_equal(ask(adapter_port(0), UMAD_METHOD_GET, UMAD_SM_ATTR_PKEY_TABLE, 4),
			 UMAD_STATUS_INVALID_ATTR_VALUE);
	assert_int_equal(ask(adapter_port(0), UMAD_METHOD_GET, UMAD_SM_ATTR_LINEAR_FT, 0),
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
	assert_int_equal(ask(adapter_port(0), UMAD_METHOD_SET, UMAD_SM_ATTR_NODE_INFO, 0),
			 UMAD_STATUS_ATTR_NOT_SUPPORTED);
}

CASE(reregister_is_a_trigger_and_is_not_stored)
{
	blank(0)[PORT_INFO_REREGISTER] = 0x80 | 18;
	assert_int_equal(set_port(adapter_port(2), 1, 9, IBV_PORT_NOP), 0);
	assert_true(topology.hcas[2].reregister);
	assert_int_equal(smp.data[PORT_INFO_REREGISTER], 18);
}

CASE(unicast_follows_the_table_and_not_the_ports_lids)
{
	assert_int_equal(send_from_first(11, PKEY_DEFAULT).drop, DROP_PORT_INACTIVE);
	bring_up();
	assert_int_equal(send_from_first(10, PKEY_DEFAULT).adapters, BIT(0));
	assert_int_equal(send_from_first(11, PKEY_DEFAULT).adapters, BIT(1));
	assert_int_equal(send_from_first(11, 0x8002).drop, DROP_WRONG_PKEY);
	/* LID 13 has an entry, but above the table's top. */
	assert_int_equal(send_from_first(13, PKEY_DEFAULT).drop, DROP_WRONG_LID);
	blank(NO_ROUTE)[11] = 3;
	assert_int_equal(ask(the_switch(), UMAD_METHOD_SET, UMAD_SM_ATTR_LINEAR_FT, 0), 0);
	assert_int_equal(send_from_first(11, PKEY_DEFAULT).drop, DROP_WRONG_LID);
}

CASE(multicast_leaves_by_the_masks_ports_but_its_own)
{
	bring_up();
	blank(0)[2 * 1 + 1] = BIT(1) | BIT(2) | BIT(4);
	assert_int_equal(ask(the_switch(), UMAD_METHOD_SET, UMAD_SM_ATTR_MCAST_FT, 2), 0);
	assert_int_equal(send_from_first(FIRST_MLID + 2 * 32 + 1, PKEY_DEFAULT).adapters,
			 BIT(1) | BIT(3));
	assert_int_equal(send_from_first(FIRST_MLID + 1, PKEY_DEFAULT).drop, DROP_NO_MEMBERS);
}

static void
send_random_mad(struct port *entry)
{
	static const uint16_t attributes[] = {0x01, 0x10, 0x11, 0x12, 0x15,
					      0x15, 0x16, 0x19, 0x1b, 0x1d};
	struct umad_dm_packet performance;

	for (size_t i = 0; i < sizeof(smp.data); i++)
		smp.data[i] = random_below(3) == 0 ? random_below(random_below(2) ? 8 : 256) : 0;
	ask(entry, UMAD_METHOD_GET + random_below(2),
	    attributes[random_below(ARRAY_SIZE(attributes))],
	    random_below(2) ? random_below(8) : random_below(BIT(32)) >> random_below(32));
	memcpy(&performance, &smp, sizeof(performance));
	pma_answer(&topology, entry, &performance);
}

CASE(no_mad_takes_a_port_or_a_packet_out_of_bounds)
{
	for (unsigned int round = 0; round < 50000; round++) {
		struct port *port = adapter_port(random_below(NODES));
		struct arrivals arrivals;

		if (round % 500 == 0) {
			build(NULL);
			bring_up();
		}
		send_random_mad(random_below(2) ? port : the_switch());
		assert_in_range(port->state, IBV_PORT_INIT, IBV_PORT_ACTIVE);
		assert_in_range(port->mtu, IBV_MTU_256, port->mtu_cap);
		assert_in_range(port->lid, 0, FIRST_MLID - 1);
		arrivals = send_from_first(random_below(4) * 0x4000 +
						   random_below(random_below(2) ? 64 : 0x4000),
					   PKEY_DEFAULT);
		assert_true(arrivals.adapters < BIT(subnet.adapter_count));
		assert_int_equal(arrivals.drop == NOT_DROPPED,
				 arrivals.adapters != 0 || arrivals.switch_entry != NULL);
	}
}

int
main(void)
{
	const struct CMUnitTest cases[] = {
		cmocka_unit_test_setup(node_info_names_the_port_of_arrival, build),
		cmocka_unit_test_setup(a_bad_request_is_refused_and_changes_nothing, build),
		cmocka_unit_test_setup(reregister_is_a_trigger_and_is_not_stored, build),
		cmocka_unit_test_setup(unicast_follows_the_table_and_not_the_ports_lids, build),
		cmocka_unit_test_setup(multicast_leaves_by_the_masks_ports_but_its_own, build),
		cmocka_unit_test(no_mad_takes_a_port_or_a_packet_out_of_bounds),
	};

	return cmocka_run_group_tests(cases, NULL, NULL);
}
