/* SPDX-License-Identifier: BSD-3-Clause */
/* The bridge ends at the first error that is not the guest's to handle, and says why. */
#ifndef BRIDGE_H
#define BRIDGE_H

#include <stdbool.h>
#include <sys/queue.h>

#include <infiniband/verbs.h>

#include "../protocol.h"

#define PORT_NUMBER 1
#define MAX_OPEN_REQUESTS 4096

/* QP 1, which belongs to the host's kernel and is reached through umad. */
struct gsi {
	int fd; /* negative while the guest has no QP 1 */
	int client_agent;
	unsigned int posted_receives;
	uint32_t next_request;
	__be64 guest_tids[MAX_OPEN_REQUESTS];
};

struct bridge {
	int guest;
	struct ibv_context *verbs;
	struct ibv_pd *pd;
	struct ibv_comp_channel *completions;
	LIST_HEAD(, mirror) mirrors;
	struct gsi gsi;
};

/* channel.c */
int channel_accept(const char *path);
/* Returns false once the guest has gone. There must be room for RHCA_MAX_DATA bytes. */
bool channel_read(int guest, struct rhca_message *message, void *data);
void channel_write(int guest, const struct rhca_message *message, const void *data);

/* port.c */
void port_report(struct bridge *bridge);
void port_forward_events(struct bridge *bridge);

/* mirror.c and gsi.c. What returns an int answers a call, with 0 or a positive errno. */
int mirror_create(struct bridge *bridge, const struct rhca_create *create, uint32_t *qpn);
int mirror_call(struct bridge *bridge, const struct rhca_message *message, uint32_t *qp_state);
void mirror_post(struct bridge *bridge, const struct rhca_message *message, const void *data);
void mirror_forward_completions(struct bridge *bridge);

int gsi_create(struct bridge *bridge, uint32_t *qpn);
int gsi_call(struct bridge *bridge, const struct rhca_message *message);
void gsi_post(struct bridge *bridge, const struct rhca_message *message, const void *data);
void gsi_forward_mad(struct bridge *bridge);

#endif
