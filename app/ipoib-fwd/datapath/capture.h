/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_DATAPATH_CAPTURE_H
#define FWD_DATAPATH_CAPTURE_H

/* Copies of an interface's frames, as a pcap stream that lcores write and the control thread reads.
 */

#include "datapath/worker.h"

/* For the control thread. A port has one capture at most. NULL if memory is short. */
struct capture *capture_start(const struct iface *iface);
void capture_stop(struct capture *capture);

/* Whether its interface is still there. */
bool capture_is_live(const struct capture *capture);

/* Gives the stream's next bytes, which stay valid until the next call. Their size may be 0. */
const void *capture_read(struct capture *capture, size_t *size);

/* For lcores. Takes a port's frames with their link headers, and changes none. */
void capture_frames(struct worker *worker, const struct port *port, struct rte_mbuf *const *frames,
		    unsigned int count, bool sent);

#endif /* FWD_DATAPATH_CAPTURE_H */
