/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_HOST_NETLINK_H
#define FWD_HOST_NETLINK_H

/* Routing sockets: requests with their answers, and the kernel's news. */

#include <libmnl/libmnl.h>
#include <linux/rtnetlink.h>

#define NETLINK_READS_PER_TURN 4096

/* Room for any request that the gateway makes. */
union netlink_request {
	struct nlmsghdr header;
	uint8_t bytes[256];
};

typedef void netlink_handler(void *context, const struct nlmsghdr *message);

/* For requests alone. Sets errno if it gives NULL. */
struct mnl_socket *netlink_open_bus(int bus);
/* Joins the groups in a list that ends with RTNLGRP_NONE. Sets errno if it gives NULL. */
struct mnl_socket *netlink_open(const int *groups);
/* Takes NULL too. */
void netlink_close(struct mnl_socket *socket);

/* Starts a request, and gives the zeroed header of its family. */
void *netlink_begin(union netlink_request *request, uint16_t type, uint16_t flags, size_t size);

/*
 * Waits for the whole answer. The handler may be NULL. Returns 0 or a negative errno, which is
 * -EINTR if the kernel's tables changed under a dump.
 */
int netlink_ask(struct mnl_socket *socket, union netlink_request *request, netlink_handler *handler,
		void *context);

/* Handles a bounded part of the news. Returns 0, or -ENOBUFS if some was lost. */
int netlink_read(struct mnl_socket *socket, netlink_handler *handler, void *context);

#endif /* FWD_HOST_NETLINK_H */
