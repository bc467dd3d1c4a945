/* SPDX-License-Identifier: BSD-3-Clause */

#include "bench.h"
#include "check.h"

struct verbs_host *ud_host;
struct rc_host *rc_host;

static bool is_sending[DESTINATIONS];

const uint8_t *
bench_datagram(uint32_t number, uint32_t len)
{
	static uint8_t bytes[LONGEST];
	static uint32_t last_len = DATAGRAM_LEN;

	if (bytes[0] == 0)
		unhex("08000000 45000032 00000000 40110000 c0000201 c0000202 04000400 001e0000",
		      bytes);
	memset(bytes + last_len - sizeof(number), 0, sizeof(number));
	memcpy(bytes + len - sizeof(number), &number, sizeof(number));
	last_len = len;
	return bytes;
}

uint32_t
bench_number_in(const struct rte_mbuf *m)
{
	uint32_t number;
	const void *bytes =
		rte_pktmbuf_read(m, m->pkt_len - sizeof(number), sizeof(number), &number);

	require(bytes != NULL);
	memmove(&number, bytes, sizeof(number));
	require(number < MAX_TURN);
	return number;
}

uint32_t
far_end_qpn(const struct rig *rig, unsigned int destination)
{
	return rig->is_connected ? rte_pmd_ipoib_qpn(rc_host_addr(rc_host, 1 + destination).qpn)
				 : ud_host->qps[destination]->qp_num;
}

bool
far_end_has_room(const struct rig *rig, unsigned int from)
{
	return rig->is_connected ? rc_host->sends < RC_HOST_SENDS
				 : ud_host->posted < VERBS_MAX_POSTED && !is_sending[from];
}

void
far_end_post(struct rig *rig, unsigned int from, const void *datagram, uint32_t len)
{
	if (rig->is_connected) {
		rc_host_post(rc_host, rig->connections[from], datagram, len);
	} else {
		is_sending[from] = true;
		ud_host->to_lid = rig->info.lid;
		verbs_host_post(ud_host, from, rte_pmd_ipoib_qpn(rig->info.addr.qpn), datagram,
				len);
	}
}

void
far_end_flush(const struct rig *rig)
{
	if (rig->is_connected)
		require(rc_host_flush(rc_host));
	else
		verbs_host_flush(ud_host);
	memset(is_sending, 0, sizeof(is_sending));
}

static bool
poll_far_end(const struct rig *rig, struct rc_packet *packet)
{
	static struct verbs_packet datagram;

	if (rig->is_connected)
		return rc_host_poll(rc_host, packet);
	if (!verbs_host_poll(ud_host, &datagram))
		return false;
	*packet = (struct rc_packet){datagram.bytes, datagram.len, datagram.to_qpn};
	return true;
}

void
far_end_check(const struct rig *rig, const unsigned int *to, uint32_t count, uint32_t len)
{
	struct rc_packet packet;
	bool has_arrived[MAX_TURN] = {0};
	uint32_t arrivals = 0;

	while (poll_far_end(rig, &packet)) {
		uint32_t number;

		require(packet.len == len);
		memcpy(&number, packet.bytes + len - sizeof(number), sizeof(number));
		require(number < count && !has_arrived[number]);
		require(memcmp(packet.bytes, bench_datagram(number, len), len) == 0);
		require(packet.interface == far_end_qpn(rig, to[number]));
		has_arrived[number] = true;
		arrivals++;
	}
	require(arrivals == count);
}
