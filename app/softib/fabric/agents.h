/* SPDX-License-Identifier: BSD-3-Clause */
/* The kernel's MAD layer behind each open umad file: agents, transactions and timeouts. */
#ifndef SOFTIB_AGENTS_H
#define SOFTIB_AGENTS_H

#include "mad.h"

/* Returns the application's end of the socket that MADs arrive on, or a negative errno. */
int umad_create(struct umad **created, struct hca *hca);
void umad_destroy(struct umad *umad);

/* Ends its agents. From now on the application's descriptor polls as ready, and reads EIO. */
void umad_silence(struct umad *umad);

/* These return 0 or the kernel's negative errno. */
int umad_add_agent(struct fabric *fabric, struct umad *umad, const struct message *request,
		   uint32_t *id);
int umad_remove_agent(struct umad *umad, const struct message *request);
int umad_submit(struct fabric *fabric, struct umad *umad, const struct message *request);

unsigned int umad_agent_count(const struct umad *umad);

/* The socket that is too full for what waits to be delivered, or -1. */
int umad_blocked_fd(const struct umad *umad);

/* Delivers what waits, and retries or fails requests. Returns when to call again, or UINT64_MAX. */
uint64_t umad_service(struct fabric *fabric, struct umad *umad);

/* Returns false if no agent on the adapter wants the MAD. */
bool agents_deliver(struct fabric *fabric, struct hca *hca, const struct mad *mad,
		    unsigned int pkey_index);

#endif
