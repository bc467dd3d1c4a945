/* SPDX-License-Identifier: BSD-3-Clause */

/* Which requests for a connection are accepted, and by which of an adapter's links. */

#include "control/link.h"

#define PERMISSIVE_LID 0xffff
/* At the limit, a connection that has been silent for so long gives way to a new one. */
#define DISPLACEABLE_AFTER IPOIB_MS(10000)

static struct ipoib_link *
listener_of(struct ipoib_adapter *adapter, const struct ipoib_cm_message *req, int *queue)
{
	const uint32_t qpn = ipoib_cm_service_qpn(req->service_id);
	struct ipoib_link *link;

	LIST_FOREACH(link, &adapter->links, entry) {
		*queue = ipoib_tables_queue_of(link->tables, qpn);
		if (*queue >= 0 && link->info.connected_mtu != 0 && ipoib_link_is_up(link) &&
		    (req->pkey | IPOIB_PKEY_FULL_MEMBER) == link->asker.pkey)
			return link;
	}
	return NULL;
}

/* The request describes the path from its sender to us. */
static struct ipoib_route
way_back(const struct ipoib_cm_message *req, const struct ipoib_cm_address *from)
{
	struct ipoib_route route = req->route;

	route.dgid = req->sgid;
	route.dlid = req->route.slid == PERMISSIVE_LID ? from->route.dlid : req->route.slid;
	route.slid = req->route.dlid == PERMISSIVE_LID ? from->route.slid : req->route.dlid;
	return route;
}

static uint16_t
objection(const struct ipoib_link *link, const struct ipoib_cm_message *req,
	  const struct ipoib_route *route)
{
	if (req->transport != 0)
		return IPOIB_CM_INVALID_TRANSPORT;
	if (!ipoib_gid_equal(&req->route.dgid, &link->asker.gid) ||
	    ipoib_gid_is_multicast(&req->sgid))
		return IPOIB_CM_INVALID_GID;
	if (!ipoib_lid_is_unicast(route->dlid))
		return IPOIB_CM_INVALID_LID;
	/* Verbs shows no port's MTU as more than 4096, not even Omni-Path's. */
	if (route->mtu == 0 ||
	    RTE_MIN((uint32_t)route->mtu, IPOIB_MAX_DATAGRAM) > link->adapter->port.max_mtu)
		return IPOIB_CM_INVALID_MTU;
	return ipoib_qpn_is_unicast(req->ud_qpn) ? 0 : IPOIB_CM_CONSUMER;
}

static unsigned int
share_of(const struct ipoib_connection *connection)
{
	return connection->link->connections.asked_by[connection->asker];
}

static bool
is_idler(const struct ipoib_connection *connection, const struct ipoib_connection *other)
{
	return other == NULL || connection->last_used < other->last_used;
}

/*
 * No port takes a connection from one that has fewer, and the port with the most yields even one
 * that is in use. So a flood of requests displaces nobody, and keeps nobody out.
 */
static struct ipoib_connection *
choose_victim(struct ipoib_link *link, uint16_t asker)
{
	const unsigned int own_share = link->connections.asked_by[asker];
	struct ipoib_connection *greediest = NULL;
	struct ipoib_connection *idlest = NULL;
	struct ipoib_connection *connection;

	TAILQ_FOREACH(connection, &link->connections.all, entry) {
		if (connection->is_outgoing || !ipoib_connection_is_live(connection) ||
		    share_of(connection) < own_share)
			continue;
		if (is_idler(connection, idlest))
			idlest = connection;
		if (greediest == NULL || share_of(connection) > share_of(greediest) ||
		    (share_of(connection) == share_of(greediest) &&
		     is_idler(connection, greediest)))
			greediest = connection;
	}
	if (idlest == NULL || link->adapter->timers.now - idlest->last_used >= DISPLACEABLE_AFTER)
		return idlest;
	return share_of(greediest) > own_share + 1 ? greediest : NULL;
}

/* Linux does not fall back to UD when it is refused, so a refusal is the last resort. */
static void
make_room(struct ipoib_link *link, uint16_t asker)
{
	struct ipoib_connection *victim;

	if (link->connections.incoming < link->connections.limit)
		return;
	victim = choose_victim(link, asker);
	if (victim != NULL) {
		ipoib_count(&link->tables->counters, IPOIB_CONNECTIONS_REAPED, 1);
		ipoib_connection_close(victim, false);
	}
}

/* A port's first connection shows that it is back, perhaps under another LID. */
static void
greet(struct ipoib_link *link, const struct ipoib_gid *gid, uint16_t asker)
{
	struct ipoib_destination *path = ipoib_path_find(link, gid);

	if (path == NULL || path->state != RTE_PMD_IPOIB_PEER_READY)
		return;
	if (ipoib_ib_port_base_lid(&link->adapter->port, path->route.dlid) != asker)
		path->ops->ask(path);
	else if (link->connections.asked_by[asker] == 1)
		ipoib_remotes_greet(path);
}

/* It arrives on the queue that the peer's datagrams do, so that a flow stays in order. */
uint16_t
ipoib_connection_requested(struct ipoib_cm *cm, const struct ipoib_cm_message *req,
			   const struct ipoib_cm_address *from, struct ipoib_cm_message *rep,
			   void **owner)
{
	const struct rte_pmd_ipoib_addr peer = ipoib_addr_make(req->ud_qpn, &req->sgid);
	const struct ipoib_route route = way_back(req, from);
	struct ipoib_adapter *adapter = container_of(cm, struct ipoib_adapter, cm);
	const uint16_t asker = ipoib_ib_port_base_lid(&adapter->port, from->route.dlid);
	struct ipoib_connection *connection;
	uint16_t reason;
	int queue;
	struct ipoib_link *link = listener_of(adapter, req, &queue);

	if (link == NULL)
		return IPOIB_CM_INVALID_SERVICE_ID;
	reason = objection(link, req, &route);
	if (reason != 0)
		return reason;
	queue %= link->tables->rx_queues;
	if ((link->stopped_rx_queues & RTE_BIT32(queue)) != 0)
		return IPOIB_CM_NO_RESOURCES;
	make_room(link, asker);
	connection = ipoib_connection_create(link, false, queue, &peer, route.dlid);
	if (connection == NULL)
		return IPOIB_CM_NO_QP;
	connection->asker = asker;
	link->connections.asked_by[asker]++;
	reason = ipoib_connection_establish(connection, &route, req);
	if (reason != 0) {
		ipoib_connection_close(connection, false);
		return reason;
	}
	ipoib_connection_describe(connection, rep);
	*owner = connection;
	greet(link, &req->sgid, asker);
	return 0;
}
