/* SPDX-License-Identifier: BSD-3-Clause */

/* Hosts and adapters that softib cannot be. This file takes the place of libibverbs' device calls.
 */

#include <infiniband/mlx5dv.h>

#include "check.h"
#include "control/link.h"
#include "ipoib_port_choice.h"

#define DEVICES 1000
#define MLX4_DEVICE 7
#define HFI1_DEVICE 8
#define FIRST_NODE_GUID 0x1000
#define FIRST_PORT_GUID 0x2000
#define WIDTH_4X 2
#define SPEED_NDR 128
#define SPEED_XDR 256

static struct ibv_device devices[DEVICES];
static struct verbs_context contexts[DEVICES];
static unsigned int opens;

struct ibv_device **
ibv_get_device_list(int *count)
{
	static struct ibv_device *list[DEVICES + 1];

	for (int i = 0; i < DEVICES; i++) {
		snprintf(devices[i].name, sizeof(devices[i].name), "ib%d", i);
		list[i] = &devices[i];
	}
	if (count != NULL)
		*count = DEVICES;
	return list;
}

void
ibv_free_device_list(struct ibv_device **list __rte_unused)
{
}

__be64
ibv_get_device_guid(struct ibv_device *device)
{
	return rte_cpu_to_be_64(FIRST_NODE_GUID + (device - devices));
}

bool
mlx5dv_is_supported(struct ibv_device *device)
{
	return device != &devices[MLX4_DEVICE] && device != &devices[HFI1_DEVICE];
}

/* An XDR port, as Linux describes it. */
static int
query_port(struct ibv_context *context __rte_unused, uint8_t number __rte_unused,
	   struct ibv_port_attr *attr, size_t size __rte_unused)
{
	*attr = (struct ibv_port_attr){.active_width = WIDTH_4X, .active_speed = SPEED_NDR};
#ifdef IPOIB_HAVE_ACTIVE_SPEED_EX
	attr->active_speed_ex = SPEED_XDR;
#endif
	return 0;
}

struct ibv_context *
ibv_open_device(struct ibv_device *device)
{
	struct verbs_context *opened = &contexts[device - devices];

	opens++;
	opened->sz = sizeof(*opened);
	opened->query_port = query_port;
	opened->context.device = device;
	opened->context.abi_compat = __VERBS_ABI_IS_EXTENDED;
	return &opened->context;
}

int
ibv_close_device(struct ibv_context *context __rte_unused)
{
	return 0;
}

int
ibv_query_device(struct ibv_context *context, struct ibv_device_attr *attr)
{
	attr->phys_port_cnt = 2;
	attr->vendor_id = context->device == &devices[HFI1_DEVICE] ? 0x1175 : 0x02c9;
	return 0;
}

int
ibv_query_gid(struct ibv_context *context, uint8_t number, int index __rte_unused,
	      union ibv_gid *gid)
{
	*gid = (union ibv_gid){
		.global.interface_id = rte_cpu_to_be_64(
			FIRST_PORT_GUID + 2 * (context->device - devices) + number - 1)};
	return 0;
}

static struct ipoib_rdma_port
port_for(const char *text)
{
	char error[IPOIB_DEVARGS_ERROR_SIZE];
	struct ipoib_devargs devargs;
	struct ipoib_rdma_port port;

	opens = 0;
	require(ipoib_devargs_parse(text, &devargs, error) == 0);
	require(ipoib_choose_port("test", &devargs, &port) == 0);
	return port;
}

static void
any_of_a_thousand_devices_is_found_and_a_name_opens_only_one(void **state __rte_unused)
{
	assert_int_equal(port_for("ibdev=ib999,port=2").port_guid, FIRST_PORT_GUID + 1999);
	assert_int_equal(opens, 1);
	assert_int_equal(port_for("").port_guid, FIRST_PORT_GUID);
	assert_int_equal(opens, 1);
	assert_int_equal(port_for("ibdev=0x0000000000001300").port_guid, FIRST_PORT_GUID + 0x600);
	assert_int_equal(port_for("ibdev=0x0000000000002701").node_guid, FIRST_NODE_GUID + 0x380);
}

static uint8_t
static_rate(const char *devargs, uint32_t port_mbps, enum ibv_rate path_rate)
{
	static struct ipoib_adapter adapter;

	adapter.is_mlx4 = port_for(devargs).is_mlx4;
	adapter.port.speed_mbps = port_mbps;
	return ipoib_route_attributes(&adapter, &(struct ipoib_route){.rate_code = path_rate})
		.static_rate;
}

static void
connectx3_is_given_only_rates_from_before_fdr(void **state __rte_unused)
{
	assert_int_equal(static_rate("ibdev=ib7", 56000, IBV_RATE_56_GBPS), IBV_RATE_MAX);
	assert_int_equal(static_rate("ibdev=ib7", 56000, IBV_RATE_40_GBPS), IBV_RATE_40_GBPS);
	assert_int_equal(static_rate("ibdev=ib7", 56000, IBV_RATE_50_GBPS), IBV_RATE_40_GBPS);
	assert_int_equal(static_rate("ibdev=ib7", 56000, IBV_RATE_14_GBPS), IBV_RATE_10_GBPS);
	assert_int_equal(static_rate("ibdev=ib7", 56000, IBV_RATE_2_5_GBPS), IBV_RATE_2_5_GBPS);
	assert_int_equal(static_rate("ibdev=ib0", 56000, IBV_RATE_56_GBPS), IBV_RATE_56_GBPS);
	assert_int_equal(static_rate("ibdev=ib8", 100000, IBV_RATE_25_GBPS), IBV_RATE_25_GBPS);
}

static void
xdr_is_twice_as_fast_as_ndr(void **state __rte_unused)
{
	struct ipoib_ib_port port;

	assert_int_equal(ipoib_link_speed_mbps(WIDTH_4X, SPEED_XDR), 800000);
	assert_int_equal(ipoib_link_speed_mbps(WIDTH_4X, SPEED_XDR << 1), 0);
	assert_int_equal(ipoib_ib_port_read(ibv_open_device(devices), 1, &port), 0);
#ifdef IPOIB_HAVE_ACTIVE_SPEED_EX
	assert_int_equal(port.speed_mbps, 800000);
#else
	assert_int_equal(port.speed_mbps, 400000);
#endif
}

int
main(void)
{
	const struct CMUnitTest tests[] = {
		cmocka_unit_test(any_of_a_thousand_devices_is_found_and_a_name_opens_only_one),
		cmocka_unit_test(connectx3_is_given_only_rates_from_before_fdr),
		cmocka_unit_test(xdr_is_twice_as_fast_as_ndr),
	};

	return cmocka_run_group_tests(tests, NULL, NULL);
}
