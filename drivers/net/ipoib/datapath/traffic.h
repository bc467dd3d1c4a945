/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef IPOIB_DATAPATH_TRAFFIC_H
#define IPOIB_DATAPATH_TRAFFIC_H

#include "datapath/queues.h"
#include "shared/traffic.h"

/* Visits the senders of the latest datagrams. Any thread may, while the lcores go on. */
void ipoib_queues_read_traffic(const struct ipoib_queues *queues, struct ipoib_traffic *traffic,
			       ipoib_sender_visitor *visit, void *context);

#endif /* IPOIB_DATAPATH_TRAFFIC_H */
