/* SPDX-License-Identifier: GPL-2.0 OR BSD-3-Clause */
/*
 * remote_hca: an InfiniBand adapter for a test guest, whose work is done by an adapter of the host.
 * This file holds the device and its port. ../protocol.h explains the division of labour.
 */
#include <linux/module.h>
#include <linux/virtio_ids.h>
#include <rdma/ib_mad.h>

#include "hca.h"

struct rhca_pd {
	struct ib_pd ib;
};

static struct rhca_port
current_port(struct ib_device *device)
{
	struct rhca *hca = to_rhca(device);
	struct rhca_port port;
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	port = hca->port;
	spin_unlock_irqrestore(&hca->lock, flags);
	return port;
}

static int
query_device(struct ib_device *device, struct ib_device_attr *attributes, struct ib_udata *udata)
{
	*attributes = (struct ib_device_attr){
		.sys_image_guid = device->node_guid,
		.max_qp_wr = RHCA_MAX_DEPTH,
		.max_send_sge = RHCA_MAX_SEGMENTS,
		.max_recv_sge = RHCA_MAX_SEGMENTS,
		.max_srq_wr = RHCA_MAX_DEPTH,
		.max_srq_sge = RHCA_MAX_SEGMENTS,
		.local_ca_ack_delay = current_port(device).ack_delay,
		.max_cqe = INT_MAX,
		.max_pkeys = current_port(device).pkey_count,
	};
	return 0;
}

static int
query_port(struct ib_device *device, u32 number, struct ib_port_attr *attributes)
{
	const struct rhca_port port = current_port(device);

	*attributes = (struct ib_port_attr){
		.state = port.state,
		.phys_state = port.physical_state,
		.max_mtu = port.max_mtu,
		.active_mtu = port.active_mtu,
		.gid_tbl_len = 1,
		.pkey_tbl_len = port.pkey_count,
		.port_cap_flags = port.capabilities,
		.max_msg_sz = port.max_message_size,
		.lid = port.lid,
		.lmc = port.lmc,
		.sm_lid = port.sm_lid,
		.sm_sl = port.sm_sl,
		.subnet_timeout = port.subnet_timeout,
		.active_width = port.width,
		.active_speed = port.speed,
	};
	return 0;
}

static int
query_gid(struct ib_device *device, u32 number, int index, union ib_gid *gid)
{
	const struct rhca_port port = current_port(device);

	memcpy(gid->raw, port.gid, sizeof(gid->raw));
	return 0;
}

static int
query_pkey(struct ib_device *device, u32 number, u16 index, u16 *pkey)
{
	const struct rhca_port port = current_port(device);

	if (index >= port.pkey_count)
		return -EINVAL;
	*pkey = port.pkeys[index];
	return 0;
}

/*
 * ib_cm skips a device on which it cannot set its capability bit. Verbs gives the bridge no way to
 * set it on the host, and IPoIB never reads it.
 */
static int
modify_port(struct ib_device *device, u32 number, int mask, struct ib_port_modify *change)
{
	u32 bits = change->set_port_cap_mask | change->clr_port_cap_mask;

	return mask == 0 && bits == IB_PORT_CM_SUP ? 0 : -EOPNOTSUPP;
}

static int
get_port_immutable(struct ib_device *device, u32 number, struct ib_port_immutable *immutable)
{
	immutable->gid_tbl_len = 1;
	immutable->pkey_tbl_len = current_port(device).pkey_count;
	immutable->max_mad_size = IB_MGMT_MAD_SIZE;
	/* The host answers the subnet manager, so there is no QP 0. */
	immutable->core_cap_flags = RDMA_CORE_PORT_IBA_IB & ~RDMA_CORE_CAP_IB_SMI;
	return 0;
}

/* The only consumer is the kernel, so protection domains and memory keys protect nothing. */
static int
accept_pd(struct ib_pd *pd, struct ib_udata *udata)
{
	return 0;
}

static struct ib_mr *
get_dma_mr(struct ib_pd *pd, int access)
{
	struct ib_mr *mr = kzalloc(sizeof(*mr), GFP_KERNEL);

	return mr != NULL ? mr : ERR_PTR(-ENOMEM);
}

/* The core offers a device to kernel consumers only if it has this operation. */
static struct ib_mr *
reg_user_mr(struct ib_pd *pd, u64 start, u64 length, u64 iova, int access, struct ib_udata *udata)
{
	return ERR_PTR(-EOPNOTSUPP);
}

static int
dereg_mr(struct ib_mr *mr, struct ib_udata *udata)
{
	kfree(mr);
	return 0;
}

static const struct ib_device_ops device_ops = {
	.owner = THIS_MODULE,
	.driver_id = RDMA_DRIVER_UNKNOWN,
	.query_device = query_device,
	.query_port = query_port,
	.query_gid = query_gid,
	.query_pkey = query_pkey,
	.modify_port = modify_port,
	.get_port_immutable = get_port_immutable,
	.alloc_pd = accept_pd,
	.dealloc_pd = accept_pd,
	.get_dma_mr = get_dma_mr,
	.reg_user_mr = reg_user_mr,
	.dereg_mr = dereg_mr,
	INIT_RDMA_OBJ_SIZE(ib_pd, rhca_pd, ib),
};

static void
raise_port_event(struct rhca *hca, enum ib_event_type type)
{
	const struct ib_event event = {
		.device = &hca->ib,
		.element.port_num = RHCA_PORT_NUMBER,
		.event = type,
	};

	dev_info(&hca->ib.dev, "event: %s\n", ib_event_msg(type));
	ib_dispatch_event(&event);
}

static void
handle_for_port(struct rhca *hca, const struct rhca_message *message, const void *data)
{
	unsigned long flags;

	spin_lock_irqsave(&hca->lock, flags);
	if (message->type == RHCA_PORT)
		memcpy(&hca->port, data, sizeof(hca->port));
	else if (hca->registered)
		raise_port_event(hca, message->event);
	else
		hca->held_events |= BIT(message->event);
	spin_unlock_irqrestore(&hca->lock, flags);
}

/* The core reads the port early in the registration, but can take events only after it. */
static void
release_held_events(struct rhca *hca)
{
	unsigned int type;

	spin_lock_irq(&hca->lock);
	hca->registered = true;
	for_each_set_bit(type, &hca->held_events, BITS_PER_LONG)
		raise_port_event(hca, type);
	spin_unlock_irq(&hca->lock);
}

static void
handle_for_qp(struct rhca_qp *qp, const struct rhca_message *message, const void *data)
{
	struct ib_event event = {.device = qp->ib.device, .element.qp = &qp->ib};

	if (message->type != RHCA_EVENT) {
		rhca_work_complete(qp, message, data);
	} else if (qp->ib.event_handler != NULL) {
		event.event = message->event;
		qp->ib.event_handler(&event, qp->ib.qp_context);
	}
}

static void
handle_message(struct rhca_channel *channel, const struct rhca_message *message, const void *data)
{
	struct rhca *hca = container_of(channel, struct rhca, channel);
	struct rhca_qp *qp = rhca_qp_find(hca, message->qpn);

	if (qp != NULL)
		handle_for_qp(qp, message, data);
	else if (!WARN_ON(message->qpn != 0))
		handle_for_port(hca, message, data);
}

static int
register_device(struct rhca *hca)
{
	struct rhca_message message = {.type = RHCA_OPEN};
	int error = rhca_channel_call(&hca->channel, &message);

	if (error != 0)
		return error;
	hca->ib.node_type = RDMA_NODE_IB_CA;
	hca->ib.node_guid = current_port(&hca->ib).node_guid;
	hca->ib.phys_port_cnt = 1;
	hca->ib.num_comp_vectors = 1;
	hca->ib.dev.parent = &hca->channel.virtio->dev;
	ib_set_device_ops(&hca->ib, &device_ops);
	ib_set_device_ops(&hca->ib, &rhca_cq_ops);
	ib_set_device_ops(&hca->ib, &rhca_qp_ops);
	ib_set_device_ops(&hca->ib, &rhca_srq_ops);
	ib_set_device_ops(&hca->ib, &rhca_work_ops);
	error = ib_register_device(&hca->ib, "remote%d", NULL);
	if (error == 0)
		release_held_events(hca);
	return error;
}

static int
probe(struct virtio_device *virtio)
{
	struct rhca *hca = ib_alloc_device(rhca, ib);
	int error;

	if (hca == NULL)
		return -ENOMEM;
	spin_lock_init(&hca->lock);
	INIT_LIST_HEAD(&hca->qps);
	error = rhca_channel_open(&hca->channel, virtio, handle_message);
	if (error == 0) {
		error = register_device(hca);
		if (error == 0)
			return 0;
		rhca_channel_close(&hca->channel);
	}
	ib_dealloc_device(&hca->ib);
	return error;
}

static void
remove(struct virtio_device *virtio)
{
	struct rhca *hca = container_of(virtio->priv, struct rhca, channel);

	spin_lock_irq(&hca->lock);
	hca->registered = false;
	spin_unlock_irq(&hca->lock);
	ib_unregister_device(&hca->ib);
	rhca_channel_close(&hca->channel);
	ib_dealloc_device(&hca->ib);
}

static const struct virtio_device_id cards[] = {{VIRTIO_ID_NET, VIRTIO_DEV_ANY_ID}, {0}};

static struct virtio_driver rhca_driver = {
	.driver.name = KBUILD_MODNAME,
	.driver.owner = THIS_MODULE,
	.id_table = cards,
	.probe = probe,
	.remove = remove,
};
module_virtio_driver(rhca_driver);

MODULE_DESCRIPTION("InfiniBand adapter backed by the host's verbs, for test guests");
MODULE_LICENSE("Dual BSD/GPL");
