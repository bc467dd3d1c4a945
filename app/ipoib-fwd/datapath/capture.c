/* SPDX-License-Identifier: BSD-3-Clause */

#include "datapath/capture.h"

#include <stdlib.h>
#include <time.h>

#include <rte_ring.h>

#include "datapath/link.h"
#include "pcap_format.h"

/* The ring carries records as runs of words, each of which goes in whole or not at all. */
#define WORD sizeof(void *)
#define RING_WORDS (1 << 20)
#define RECORD_WORDS (RTE_ALIGN_CEIL(sizeof(struct pcap_record) + PCAP_SNAP_LENGTH, WORD) / WORD)
#define CHUNK_WORDS (4 * RECORD_WORDS)

/* What link type 242 has before the IPoIB header: a GRH, with the sender's QPN in place of its
 * lengths. */
struct ipoib_prefix {
	uint8_t version[5];
	uint8_t source_qpn[3];
	uint8_t source_gid[16];
	uint8_t destination_gid[16];
};

struct capture {
	struct port *port;
	struct gateway *gateway;
	unsigned int iface;
	bool header_sent;
	struct rte_ring *ring;
	void *chunk[CHUNK_WORDS];
	void *scratch[][RECORD_WORDS]; /* one for each worker */
};

struct capture *
capture_start(const struct iface *iface)
{
	struct gateway *gateway = iface->port->gateway;
	struct capture *capture =
		calloc(1, sizeof(*capture) + gateway->worker_count * sizeof(capture->scratch[0]));
	struct rte_ring *ring =
		aligned_alloc(RTE_CACHE_LINE_SIZE, rte_ring_get_memsize(RING_WORDS));

	if (capture == NULL || ring == NULL) {
		free(ring);
		free(capture);
		return NULL;
	}
	rte_ring_init(ring, "capture", RING_WORDS, RING_F_SC_DEQ);
	capture->port = iface->port;
	capture->gateway = gateway;
	capture->iface = iface->index;
	capture->ring = ring;
	__atomic_store_n(&iface->port->capture, capture, __ATOMIC_RELEASE);
	return capture;
}

bool
capture_is_live(const struct capture *capture)
{
	return port_capture(capture->port) == capture &&
	       gateway_plan(capture->gateway)->ifaces[capture->iface].port == capture->port;
}

void
capture_stop(struct capture *capture)
{
	if (port_capture(capture->port) == capture)
		__atomic_store_n(&capture->port->capture, NULL, __ATOMIC_RELAXED);
	gateway_await_lcores(capture->gateway);
	free(capture->ring);
	free(capture);
}

static size_t
words_of(const struct pcap_record *record)
{
	return RTE_ALIGN_CEIL(sizeof(*record) + record->captured, WORD) / WORD;
}

const void *
capture_read(struct capture *capture, size_t *size)
{
	const unsigned int header_words = sizeof(struct pcap_record) / WORD;
	uint8_t *chunk = (uint8_t *)capture->chunk;
	/* The control thread has no scratch space, so it takes the chunk's last part. */
	void **words = capture->chunk + CHUNK_WORDS - RECORD_WORDS;
	struct pcap_record record;

	*size = 0;
	if (!capture->header_sent) {
		const struct pcap_header header = pcap_header_for(
			capture->port->type == LINK_IPOIB ? PCAP_LINK_IPOIB : PCAP_LINK_ETHERNET);

		capture->header_sent = true;
		*size = sizeof(header);
		return memcpy(chunk, &header, sizeof(header));
	}
	while (*size <= (CHUNK_WORDS - 2 * RECORD_WORDS) * WORD &&
	       rte_ring_sc_dequeue_bulk(capture->ring, words, header_words, NULL) != 0) {
		memcpy(&record, words, sizeof(record));
		rte_ring_sc_dequeue_bulk(capture->ring, words + header_words,
					 words_of(&record) - header_words, NULL);
		memcpy(chunk + *size, words, sizeof(record) + record.captured);
		*size += sizeof(record) + record.captured;
	}
	return chunk;
}

/* A received packet does not tell its sender's GID, nor which group it was sent to. */
static struct ipoib_prefix
prefix_of(const struct worker *worker, const struct port *port, struct rte_mbuf *m, bool sent)
{
	const struct rte_pmd_ipoib_mbuf_layout *layout = &worker->ipoib_layout;
	struct ipoib_prefix prefix = {.version = {0x60}};
	struct rte_pmd_ipoib_peer_info peer = {0};
	struct rte_pmd_ipoib_info info;

	port_ipoib_info(port, &info);
	if (sent) {
		rte_pmd_ipoib_peer_info_get(port->id, *rte_pmd_ipoib_mbuf_peer(m, layout), &peer);
		if (*rte_pmd_ipoib_mbuf_peer(m, layout) == RTE_PMD_IPOIB_PEER_BROADCAST)
			peer.addr = info.broadcast;
		memcpy(prefix.source_qpn, info.addr.qpn, sizeof(prefix.source_qpn));
		memcpy(prefix.source_gid, info.addr.gid, sizeof(prefix.source_gid));
	} else {
		if ((m->ol_flags & layout->rx_broadcast) != 0)
			peer.addr = info.broadcast;
		else if ((m->ol_flags & layout->rx_multicast) == 0)
			peer.addr = info.addr;
		memcpy(prefix.source_qpn, rte_pmd_ipoib_mbuf_sender(m, layout)->qpn,
		       sizeof(prefix.source_qpn));
	}
	memcpy(prefix.destination_gid, peer.addr.gid, sizeof(prefix.destination_gid));
	return prefix;
}

static void
record_frame(struct worker *worker, struct capture *capture, struct rte_mbuf *m, bool sent,
	     const struct timespec *now)
{
	void **words = capture->scratch[worker->index];
	uint8_t *start = (uint8_t *)words + sizeof(struct pcap_record), *end = start;
	struct pcap_record record = {.seconds = now->tv_sec, .nanoseconds = now->tv_nsec};

	if (capture->port->type == LINK_IPOIB) {
		const struct ipoib_prefix prefix = prefix_of(worker, capture->port, m, sent);

		end = mempcpy(end, &prefix, sizeof(prefix));
	}
	record.length = end - start + m->pkt_len;
	for (; m != NULL && end + m->data_len <= start + PCAP_SNAP_LENGTH; m = m->next)
		end = mempcpy(end, rte_pktmbuf_mtod(m, void *), m->data_len);
	record.captured = end - start;
	memcpy(words, &record, sizeof(record));
	if (rte_ring_mp_enqueue_bulk(capture->ring, words, words_of(&record), NULL) == 0)
		worker_count(&worker->ifaces[capture->iface], COUNT_CAPTURE_MISSED);
}

void
capture_frames(struct worker *worker, const struct port *port, struct rte_mbuf *const *frames,
	       unsigned int count, bool sent)
{
	const struct plan_port *attached = &worker->plan->ports[port->index];
	struct capture *capture = port_capture(port);
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	for (unsigned int i = 0; capture != NULL && i < count; i++) {
		const struct iface *owner = link_iface_of(attached, frames[i]);

		/* A frame of an unknown VLAN goes with the interface that counts its drop. */
		if ((owner != NULL ? owner : attached->first)->index == capture->iface)
			record_frame(worker, capture, frames[i], sent, &now);
	}
}
