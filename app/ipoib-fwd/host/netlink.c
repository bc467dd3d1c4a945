/* SPDX-License-Identifier: BSD-3-Clause */

#include "host/netlink.h"

#include <errno.h>
#include <stdbool.h>
#include <string.h>
#include <sys/socket.h>

/* The kernel doubles it. Some 20,000 route messages can then wait while a plan is built. */
#define NEWS_BUFFER (8 << 20)

/* The largest datagram of a dump. */
union datagram {
	struct nlmsghdr first;
	uint8_t bytes[32768];
};

struct mnl_socket *
netlink_open_bus(int bus)
{
	struct mnl_socket *socket = mnl_socket_open2(bus, SOCK_CLOEXEC);

	if (socket != NULL && mnl_socket_bind(socket, 0, MNL_SOCKET_AUTOPID) == 0)
		return socket;
	netlink_close(socket);
	return NULL;
}

struct mnl_socket *
netlink_open(const int *groups)
{
	const int size = NEWS_BUFFER;
	struct mnl_socket *socket = netlink_open_bus(NETLINK_ROUTE);
	int fd;

	if (socket == NULL)
		return NULL;
	fd = mnl_socket_get_fd(socket);
	/* In a user namespace, only what net.core.rmem_max allows can be had. */
	if (setsockopt(fd, SOL_SOCKET, SO_RCVBUFFORCE, &size, sizeof(size)) < 0)
		setsockopt(fd, SOL_SOCKET, SO_RCVBUF, &size, sizeof(size));
	/* A kernel that refuses a group has nothing of that kind to tell. */
	for (; *groups != RTNLGRP_NONE; groups++)
		setsockopt(fd, SOL_NETLINK, NETLINK_ADD_MEMBERSHIP, groups, sizeof(*groups));
	return socket;
}

void
netlink_close(struct mnl_socket *socket)
{
	if (socket != NULL)
		mnl_socket_close(socket);
}

void *
netlink_begin(union netlink_request *request, uint16_t type, uint16_t flags, size_t size)
{
	memset(request, 0, sizeof(*request));
	mnl_nlmsg_put_header(request);
	request->header.nlmsg_type = type;
	request->header.nlmsg_flags = NLM_F_REQUEST | NLM_F_ACK | flags;
	return mnl_nlmsg_put_extra_header(&request->header, size);
}

/* Gives the datagram's size or a negative errno. Root's programs could write to the socket too. */
static int
receive(struct mnl_socket *socket, union datagram *datagram, int flags)
{
	struct sockaddr_nl sender = {0};
	socklen_t size = sizeof(sender);
	ssize_t length = recvfrom(mnl_socket_get_fd(socket), datagram, sizeof(*datagram),
				  flags | MSG_TRUNC, (struct sockaddr *)&sender, &size);

	if (length < 0)
		return errno == EINTR ? 0 : -errno;
	if (length > (ssize_t)sizeof(*datagram))
		return -ENOBUFS;
	return sender.nl_pid == 0 ? length : 0;
}

/* mnl_cb_run() would stop at an interrupted dump, and leave the rest of it in the socket. */
int
netlink_ask(struct mnl_socket *socket, union netlink_request *request, netlink_handler *handler,
	    void *context)
{
	static __thread uint32_t sequence;
	bool interrupted = false;
	union datagram datagram;
	int size;

	request->header.nlmsg_seq = ++sequence;
	if (mnl_socket_sendto(socket, request, request->header.nlmsg_len) < 0)
		return -errno;
	while ((size = receive(socket, &datagram, 0)) >= 0) {
		for (const struct nlmsghdr *message = &datagram.first; mnl_nlmsg_ok(message, size);
		     message = mnl_nlmsg_next(message, &size)) {
			const int *error = mnl_nlmsg_get_payload(message);

			if (message->nlmsg_seq != sequence)
				continue;
			interrupted |= (message->nlmsg_flags & NLM_F_DUMP_INTR) != 0;
			if (message->nlmsg_type == NLMSG_DONE || message->nlmsg_type == NLMSG_ERROR)
				return interrupted ? -EINTR : *error;
			if (handler != NULL)
				handler(context, message);
		}
	}
	return size;
}

int
netlink_read(struct mnl_socket *socket, netlink_handler *handler, void *context)
{
	union datagram datagram;
	int size = 0;

	for (int i = 0;
	     i < NETLINK_READS_PER_TURN && (size = receive(socket, &datagram, MSG_DONTWAIT)) >= 0;
	     i++) {
		for (const struct nlmsghdr *message = &datagram.first; mnl_nlmsg_ok(message, size);
		     message = mnl_nlmsg_next(message, &size))
			handler(context, message);
	}
	return size == -ENOBUFS ? size : 0;
}
