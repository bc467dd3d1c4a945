/* SPDX-License-Identifier: BSD-3-Clause */
/* What softib does with the traffic between hosts and OpenSM's subnet administrator. */
#ifndef SOFTIB_SA_H
#define SOFTIB_SA_H

#include "mad.h"

enum sa_query sa_classify(const struct umad_hdr *request);

/* Each is to be shown every MAD. They count queries, and edit records as the fabric file asks. */
void sa_observe_departure(struct topology *topology, struct port *source, const struct mad *mad);
void sa_observe_arrival(const struct topology *topology, const struct mad *mad);

/* Gives up the port's full membership of a group. The answer comes in hca->leave_status. */
void sa_leave_group(struct fabric *fabric, struct hca *hca, const union ibv_gid *mgid);

/* Tells whether the MAD is that request or its answer. */
bool sa_is_own(const struct umad_hdr *header);
bool sa_take_own_answer(struct hca *hca, const struct umad_hdr *header);

#endif
