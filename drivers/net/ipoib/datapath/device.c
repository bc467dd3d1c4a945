/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>
#include <stdlib.h>

#include <rte_errno.h>
#include <rte_malloc.h>
#include <rte_string_fns.h>

#include "datapath/device.h"
#include "shared/log.h"

/* The firmware's QUERY_HCA_CAP, as Linux's mlx5_ifc.h lays it out. */
#define QUERY_HCA_CAP 0x0100
#define CURRENT_GENERAL_CAPS 1
#define CAPS_OFFSET 16
#define CAPS_LEN 4096
#define COMPACT_AV_BIT 0x200

/* Enough to send the longest message wholly from the driver's own buffers, after a header. */
#define CONNECTED_MIN_SEGMENTS 9

static bool
reports_compact_av(struct ibv_context *context)
{
	const rte_be32_t command[4] = {RTE_BE32(QUERY_HCA_CAP << 16),
				       RTE_BE32(CURRENT_GENERAL_CAPS)};
	uint8_t answer[CAPS_OFFSET + CAPS_LEN] = {0};

	return mlx5dv_devx_general_cmd(context, command, sizeof(command), answer, sizeof(answer)) ==
		       0 &&
	       (answer[CAPS_OFFSET + COMPACT_AV_BIT / 8] & 0x80 >> COMPACT_AV_BIT % 8) != 0;
}

static int
refuse(const struct ipoib_device *device, const char *why)
{
	IPOIB_LOG(ERR, device->name, "%s", why);
	return -ENOTSUP;
}

/* libmlx5 opens a device even if it gets no page for arming CQs, and then writes to address 0. */
static int
check_cq_doorbell(const struct ipoib_device *device, struct ibv_context *context)
{
	struct ibv_cq *cq = ibv_create_cq(context, 1, NULL, NULL, 0);
	struct mlx5dv_cq ring = {0};

	if (cq == NULL)
		return ipoib_log_pinning_failure(device->name, "create a completion queue", 0,
						 errno);
	mlx5dv_init_obj(&(struct mlx5dv_obj){.cq = {cq, &ring}}, MLX5DV_OBJ_CQ);
	ibv_destroy_cq(cq);
	if (ring.cq_uar != NULL)
		return 0;
	IPOIB_LOG(ERR, device->name,
		  "the adapter gave this process no doorbell page. End other programs that use it");
	return -ENOMEM;
}

static int
choose_descriptors(struct ipoib_device *device, const struct ipoib_device_options *options)
{
	struct ibv_context *context = device->memory->pd->context;
	const bool is_mlx5 = mlx5dv_is_supported(context->device);

	if (options->direct == IPOIB_ON && !is_mlx5)
		return refuse(device, "the adapter has no mlx5 direct verbs, which need a "
				      "Connect-IB, or a ConnectX-4 or later. Use datapath=auto");
	device->direct = is_mlx5 && options->direct != IPOIB_OFF;
	if (!device->direct && (options->inline_limit != 0 || options->compact_av == IPOIB_ON))
		return refuse(device, "the portable verbs datapath has neither inline nor "
				      "compact_av. Leave those devargs out");
	if (device->direct &&
	    (getenv("MLX5_QP_SIGNATURE") != NULL || getenv("MLX5_SRQ_SIGNATURE") != NULL))
		return refuse(device, "MLX5_QP_SIGNATURE and MLX5_SRQ_SIGNATURE change the format "
				      "of the rings. Unset them");
	device->inline_limit = options->inline_limit;
	device->compact_av = options->compact_av == IPOIB_ON ||
			     (options->compact_av == IPOIB_AUTO && device->direct &&
			      options->inline_limit == 0 && reports_compact_av(context));
	return is_mlx5 ? check_cq_doorbell(device, context) : 0;
}

/* Doorbell records are left to libmlx5, which packs them into pages. */
static void *
allocate_ring(struct ibv_pd *pd __rte_unused, void *context, size_t size, size_t alignment,
	      uint64_t kind)
{
	const struct ipoib_device *device = context;
	void *ring = kind != MLX5DV_RES_TYPE_DBR
			     ? rte_zmalloc_socket("ipoib_ring", size, alignment, device->socket)
			     : NULL;

	return ring != NULL ? ring : IBV_ALLOCATOR_USE_DEFAULT;
}

static void
free_ring(struct ibv_pd *pd __rte_unused, void *context __rte_unused, void *ring,
	  uint64_t kind __rte_unused)
{
	rte_free(ring);
}

/*
 * Rings come from EAL's memory where it has room. That puts them in hugepages. It also spares each
 * a scan of /proc/self/smaps, which libibverbs makes once DPDK's mlx5 library has asked for fork
 * safety, and which would take longer with every connection.
 */
static int
create_domain(struct ipoib_device *device)
{
	struct ibv_parent_domain_init_attr attr = {
		.pd = device->memory->pd,
		.comp_mask = IBV_PARENT_DOMAIN_INIT_ATTR_ALLOCATORS |
			     IBV_PARENT_DOMAIN_INIT_ATTR_PD_CONTEXT,
		.alloc = allocate_ring,
		.free = free_ring,
		.pd_context = device,
	};

	device->domain = ibv_alloc_parent_domain(attr.pd->context, &attr);
	return device->domain != NULL ? 0
				      : ipoib_log_failure(device->name, "allocate a domain", errno);
}

void
ipoib_device_fini(struct ipoib_device *device)
{
	if (device->direct && device->domain != NULL)
		ibv_dealloc_pd(device->domain);
}

int
ipoib_device_describe(struct ipoib_device *device, const struct ipoib_device_options *options)
{
	struct ibv_device_attr attr;
	int ret = -ibv_query_device(device->memory->pd->context, &attr);

	if (ret != 0) {
		IPOIB_LOG(ERR, device->name, "cannot query the adapter: %s", rte_strerror(-ret));
		return ret;
	}
	rte_strlcpy(device->firmware, attr.fw_ver, sizeof(device->firmware));
	device->send_segments = RTE_MIN((uint32_t)attr.max_sge, IPOIB_MAX_SEND_SEGMENTS);
	if (attr.max_srq > 0 && device->send_segments >= CONNECTED_MIN_SEGMENTS)
		device->srq_segments = RTE_MIN((uint32_t)attr.max_srq_sge, IPOIB_MAX_SRQ_SEGMENTS);
	if (rte_pmd_ipoib_mbuf_layout_get(&device->layout) != 0)
		return refuse(device,
			      "mbufs have no room for 16 bytes of dynamic fields and 2 flags");
	ret = choose_descriptors(device, options);
	if (ret != 0 || device->direct)
		return ret != 0 ? ret : create_domain(device);
	device->domain = device->memory->pd;
	/* Ordinary memory, so that entries cost nothing until they are used. */
	device->tables->address_handles =
		calloc(IPOIB_MAX_ADDRESS_HANDLES, sizeof(struct ibv_ah *));
	return device->tables->address_handles != NULL ? 0 : -ENOMEM;
}
