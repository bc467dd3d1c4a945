/* SPDX-License-Identifier: BSD-3-Clause */

#include <dlfcn.h>

#include "side.h"
#include "softib_step.h"
#include "verbs_host.h"
#include "wait.h"

/* More hosts than this share queue pairs, as if each had several IP addresses. */
#define QUEUE_PAIRS 250
#define POOL_SIZE (4 * BOX_SIZE - 1)
#define POOL_CACHE 256

static __typeof__(softib_step) *step_adapter;

/*
 * Not the program's own pool. Without hugepages, a default one puts each mbuf at the same offset
 * of a page, so that all compete for a few cache sets. That would triple l3fwd's cycles.
 */
static struct rte_mempool *
ethernet_pool(void)
{
	struct rte_pktmbuf_pool_private layout = {.mbuf_data_room_size = RTE_MBUF_DEFAULT_BUF_SIZE};
	static struct rte_mempool *pool;

	if (pool == NULL)
		pool = rte_mempool_create(
			"net_bench", POOL_SIZE, sizeof(struct rte_mbuf) + RTE_MBUF_DEFAULT_BUF_SIZE,
			POOL_CACHE, sizeof(layout), rte_pktmbuf_pool_init, &layout,
			rte_pktmbuf_init, NULL, SOCKET_ID_ANY, RTE_MEMPOOL_F_NO_IOVA_CONTIG);
	require(pool != NULL);
	return pool;
}

void
side_open_ethernet(struct side *side, uint16_t port)
{
	side->port = port;
	side->pool = ethernet_pool();
	require(rte_eth_macaddr_get(port, &side->mac) == 0);
}

void
side_open_ipoib(struct side *side, uint16_t port)
{
	__typeof__(softib_engine_pause) *pause_adapter = dlsym(RTLD_DEFAULT, "softib_engine_pause");
	/* Not linked, so that l3fwd runs without the driver. */
	__typeof__(rte_pmd_ipoib_info_get) *info_get =
		dlsym(RTLD_DEFAULT, "rte_pmd_ipoib_info_get");
	struct rte_pmd_ipoib_info info;

	step_adapter = dlsym(RTLD_DEFAULT, "softib_step");
	require(step_adapter != NULL && pause_adapter != NULL && info_get != NULL);
	require(info_get(port, &info) == 0);
	side->port = port;
	side->qpn = rte_pmd_ipoib_qpn(info.addr.qpn);
	side->driver = rte_eth_fp_ops[port];
	side->hosts = verbs_host_open(QUEUE_PAIRS, BURST);
	pause_adapter(true);
}

static struct link_address
queue_pair_address(const struct side *side, uint32_t qpn)
{
	struct link_address address = {sizeof(address.bytes), {0, qpn >> 16, qpn >> 8, qpn}};

	memcpy(address.bytes + offsetof(struct rte_pmd_ipoib_addr, gid), &side->hosts->gid,
	       sizeof(side->hosts->gid));
	return address;
}

struct link_address
side_host_address(const struct side *side, uint16_t host)
{
	if (side->hosts != NULL)
		return queue_pair_address(side, side->hosts->qps[host % QUEUE_PAIRS]->qp_num);
	return (struct link_address){RTE_ETHER_ADDR_LEN, {2, 0, 1, side->port, host >> 8, host}};
}

static void
send_frame(struct side *side, uint16_t host, const struct packet *packet)
{
	struct rte_ether_hdr header = {.dst_addr = side->mac,
				       .ether_type = rte_cpu_to_be_16(packet->ether_type)};
	const struct link_address source = side_host_address(side, host);
	struct rte_mbuf *m = rte_pktmbuf_alloc(side->pool);

	require(m != NULL && side->inbox.end < BOX_SIZE);
	memcpy(&header.src_addr, source.bytes, sizeof(header.src_addr));
	memcpy(rte_pktmbuf_mtod(m, void *), &header, sizeof(header));
	memcpy(rte_pktmbuf_mtod_offset(m, void *, sizeof(header)), packet->bytes, packet->len);
	m->data_len = sizeof(header) + packet->len;
	m->pkt_len = m->data_len;
	m->port = side->port;
	side->inbox.mbufs[side->inbox.end++] = m;
}

static void
send_datagram(struct side *side, uint16_t host, const struct packet *packet)
{
	const size_t header_len = sizeof(struct rte_pmd_ipoib_hdr);
	uint8_t bytes[sizeof(struct rte_pmd_ipoib_hdr) + sizeof(packet->bytes)] = {
		packet->ether_type >> 8, packet->ether_type};

	memcpy(bytes + header_len, packet->bytes, packet->len);
	verbs_host_post(side->hosts, host % QUEUE_PAIRS, side->qpn, bytes,
			header_len + packet->len);
	if (side->hosts->posted == BURST)
		side_flush(side);
}

void
side_send(struct side *side, uint16_t host, const struct packet *packet)
{
	if (side->hosts != NULL)
		send_datagram(side, host, packet);
	else
		send_frame(side, host, packet);
}

static unsigned int
take_from_driver(struct side *side)
{
	struct box *inbox = &side->inbox;

	require(inbox->end + BURST <= BOX_SIZE);
	step_adapter();
	inbox->end += side->driver.rx_pkt_burst(side->driver.rxq.data[0], inbox->mbufs + inbox->end,
						BURST);
	return inbox->end;
}

void
side_flush(struct side *side)
{
	unsigned int end;

	if (side->hosts == NULL || side->hosts->posted == 0)
		return;
	end = side->inbox.end + side->hosts->posted;
	wait_until(take_from_driver(side) >= end);
	verbs_host_flush(side->hosts);
}

static struct packet
unframe(const struct side *side, const uint8_t *frame, uint32_t len)
{
	const bool is_ipoib = side->hosts != NULL;
	const size_t header_len = is_ipoib ? sizeof(struct rte_pmd_ipoib_hdr) : RTE_ETHER_HDR_LEN;
	const uint8_t *type = is_ipoib ? frame : frame + offsetof(struct rte_ether_hdr, ether_type);
	struct packet packet = {.ether_type = type[0] << 8 | type[1], .len = len - header_len};

	require(len >= header_len);
	if (is_ipoib)
		require(frame[2] == 0 && frame[3] == 0);
	else
		assert_memory_equal(frame + RTE_ETHER_ADDR_LEN, &side->mac, RTE_ETHER_ADDR_LEN);
	memcpy(packet.bytes, frame + header_len, RTE_MIN((size_t)packet.len, sizeof(packet.bytes)));
	return packet;
}

static void
poll_hosts(struct side *side, side_arrival_fn *on_arrival)
{
	static struct verbs_packet datagram;

	step_adapter();
	while (verbs_host_poll(side->hosts, &datagram)) {
		const struct packet packet = unframe(side, datagram.bytes, datagram.len);
		const struct link_address to = queue_pair_address(side, datagram.to_qpn);

		on_arrival(side, &packet, &to);
	}
}

/* Returns how many the driver took. */
static uint16_t
offer_to_driver(struct side *side, struct rte_mbuf **mbufs, unsigned int count,
		side_arrival_fn *on_arrival)
{
	const uint16_t taken = side->driver.tx_pkt_burst(side->driver.txq.data[0], mbufs,
							 RTE_MIN(count, (unsigned int)BURST));

	poll_hosts(side, on_arrival);
	return taken;
}

/* Returns whether the mbuf has yet to cross the fabric. If not, it is used up. */
static bool
inspect(struct side *side, struct rte_mbuf *m, side_arrival_fn *on_arrival)
{
	const struct packet packet = unframe(side, rte_pktmbuf_mtod(m, uint8_t *), m->data_len);
	const uint16_t host = packet_solicited_host(&packet);

	assert_int_equal(m->pkt_len, m->data_len);
	if (host != 0) {
		const struct link_address address = side_host_address(side, host);
		const struct packet answer = packet_answer(&packet, &address);

		side_send(side, host, &answer);
	} else if (packet_is_udp(&packet)) {
		struct link_address to = {.len = RTE_ETHER_ADDR_LEN};

		if (side->hosts != NULL)
			return true;
		memcpy(to.bytes, rte_pktmbuf_mtod(m, void *), to.len);
		on_arrival(side, &packet, &to);
	}
	rte_pktmbuf_free(m);
	return false;
}

void
side_deliver(struct side *side, side_arrival_fn *on_arrival)
{
	struct rte_mbuf **mbufs = side->outbox.mbufs;
	unsigned int count = 0;

	for (unsigned int i = 0; i < side->outbox.end; i++)
		if (inspect(side, mbufs[i], on_arrival))
			mbufs[count++] = mbufs[i];
	side->outbox.end = 0;
	side_flush(side);
	for (unsigned int sent = 0, taken; sent < count; sent += taken)
		wait_until((taken = offer_to_driver(side, mbufs + sent, count - sent, on_arrival)));
	/* The driver sends later what it had to hold. */
	if (side->hosts != NULL)
		poll_hosts(side, on_arrival);
}
