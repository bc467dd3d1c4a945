/* SPDX-License-Identifier: BSD-3-Clause */

#include <errno.h>

#include "control/link.h"

struct ibv_ah_attr
ipoib_route_attributes(const struct ipoib_adapter *adapter, const struct ipoib_route *route)
{
	struct ibv_ah_attr attr = {
		.dlid = route->dlid,
		.sl = route->sl,
		.src_path_bits = ipoib_ib_port_path_bits(&adapter->port, route->slid),
		.static_rate = adapter->is_mlx4
				       ? ipoib_ib_port_mlx4_rate(&adapter->port, route->rate_code)
				       : route->rate_code,
		.port_num = adapter->port_number,
	};

	/* The SA asks for a GRH by giving a hop limit, as it does for virtual ports and routers. */
	attr.is_global = ipoib_gid_is_multicast(&route->dgid) || route->hop_limit > 0 ||
			 adapter->port.needs_grh;
	if (attr.is_global) {
		memcpy(attr.grh.dgid.raw, &route->dgid, sizeof(route->dgid));
		attr.grh.flow_label = route->flow_label;
		attr.grh.hop_limit = route->hop_limit;
		attr.grh.traffic_class = route->traffic_class;
	}
	return attr;
}

/* libmlx5 builds the vector, since it knows the adapter's codes for rates. */
static int
address_vector(struct ibv_pd *pd, struct ibv_ah_attr *attr, struct mlx5_wqe_av *av)
{
	struct mlx5dv_ah built = {0};
	struct mlx5dv_obj object = {.ah = {.in = ibv_create_ah(pd, attr), .out = &built}};
	int ret;

	if (object.ah.in == NULL)
		return -ENOMEM;
	ret = -mlx5dv_init_obj(&object, MLX5DV_OBJ_AH);
	if (ret == 0)
		*av = *built.av;
	ibv_destroy_ah(object.ah.in);
	return ret;
}

/* A vector that only names the handle. A group's is marked global, to keep off the fast path. */
static int
portable_vector(struct ipoib_destination *destination, struct ibv_ah_attr *attr, bool is_same)
{
	uint32_t number = destination->address_handle;

	if (number == 0 || !is_same) {
		number = ipoib_address_handle_create(destination->link, attr);
		if (number == 0)
			return -ENOMEM;
		ipoib_address_handle_retire(destination->link, destination->address_handle);
	}
	destination->address_handle = number;
	destination->av =
		(struct mlx5_wqe_av){.grh_gid_fl = attr->dlid >= IPOIB_FIRST_MULTICAST_LID};
	memcpy((char *)&destination->av + IPOIB_AV_HANDLE_OFFSET, &number, sizeof(number));
	return 0;
}

static bool
is_same_way(const struct ipoib_route *a, const struct ipoib_route *b)
{
	return a->dlid == b->dlid && a->slid == b->slid && a->sl == b->sl &&
	       a->rate_code == b->rate_code && a->hop_limit == b->hop_limit &&
	       a->traffic_class == b->traffic_class && a->flow_label == b->flow_label &&
	       ipoib_gid_equal(&a->dgid, &b->dgid);
}

static void
update_peers(struct ipoib_destination *destination, enum ipoib_counter drop)
{
	struct ipoib_peer *peer;
	struct ipoib_peer *next;

	/* A peer that was released goes away here, once its last packet has. */
	for (peer = LIST_FIRST(&destination->peers); peer != NULL; peer = next) {
		next = LIST_NEXT(peer, entry);
		ipoib_peer_publish(destination->link, peer);
		if (drop != IPOIB_NO_DROP)
			ipoib_hold_drop_all(destination->link, peer, drop);
		ipoib_peer_advance(destination->link, peer);
	}
}

static void
end_suspension(struct ipoib_destination *destination)
{
	destination->is_suspended = false;
	ipoib_timer_stop(&destination->suspension);
}

int
ipoib_destination_set_route(struct ipoib_destination *destination, const struct ipoib_route *route)
{
	const struct ipoib_link *link = destination->link;
	const bool is_same = is_same_way(route, &destination->route);
	struct ibv_ah_attr attr = ipoib_route_attributes(link->adapter, route);
	int ret = link->tables->address_handles != NULL
			  ? portable_vector(destination, &attr, is_same)
			  : address_vector(link->adapter->pd, &attr, &destination->av);

	if (ret != 0)
		return ret;
	/* A connection keeps the path that it was made on. */
	if (!is_same)
		ipoib_remotes_disconnect(destination);
	destination->av.key.qkey.qkey = rte_cpu_to_be_32(link->keys.qkey);
	destination->ah_attr = attr;
	destination->route = *route;
	/* Peers post buffers for the link's MTU, however much more the path could carry. */
	destination->route.mtu = RTE_MIN((uint32_t)route->mtu, link->info.mtu + IPOIB_HDR_LEN);
	destination->state = RTE_PMD_IPOIB_PEER_READY;
	destination->refusing = false;
	end_suspension(destination);
	update_peers(destination, IPOIB_NO_DROP);
	return 0;
}

void
ipoib_destination_withdraw(struct ipoib_destination *destination,
			   enum rte_pmd_ipoib_peer_state state, enum ipoib_counter reason)
{
	ipoib_sa_cancel(&destination->query);
	ipoib_timer_stop(&destination->timer);
	end_suspension(destination);
	destination->state = state;
	destination->refusing = state == RTE_PMD_IPOIB_PEER_UNREACHABLE;
	ipoib_remotes_disconnect(destination);
	update_peers(destination, reason);
}

void
ipoib_destination_fini(struct ipoib_destination *destination)
{
	ipoib_sa_cancel(&destination->query);
	ipoib_timer_stop(&destination->timer);
	end_suspension(destination);
	ipoib_remotes_free_all(destination);
	ipoib_address_handle_retire(destination->link, destination->address_handle);
}

void
ipoib_destination_set_refusing(struct ipoib_destination *destination, bool refusing)
{
	destination->refusing = refusing;
	update_peers(destination, IPOIB_NO_DROP);
}

void
ipoib_destination_suspend(struct ipoib_destination *destination)
{
	struct ipoib_peer *peer;

	destination->is_suspended = true;
	LIST_FOREACH(peer, &destination->peers, entry) {
		ipoib_peer_table_set_flag(&destination->link->tables->peers, peer->handle,
					  IPOIB_FLOW_DIRECT | IPOIB_FLOW_DRAINING, false);
		ipoib_peer_publish(destination->link, peer);
	}
}

void
ipoib_destination_resume(struct ipoib_destination *destination)
{
	end_suspension(destination);
	update_peers(destination, IPOIB_NO_DROP);
	/* The relay may have had its turn in this round. */
	ipoib_wake(destination->link->tables->waker);
}

void
ipoib_destination_watch(struct ipoib_destination *destination)
{
	const struct ipoib_peer *peer;

	LIST_FOREACH(peer, &destination->peers, entry)
		if (!ipoib_remote_is_connected(peer->remote))
			ipoib_peer_table_watch(&destination->link->tables->peers, peer->handle);
}
