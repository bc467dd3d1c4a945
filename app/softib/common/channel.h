/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * Requests to the fabric process, on a socket in the instance's directory. Each gets one reply.
 * A connection stands for one open device file or one command, and when it closes, for whatever
 * reason, the fabric frees what it held.
 */
#ifndef SOFTIB_CHANNEL_H
#define SOFTIB_CHANNEL_H

#include <sys/types.h>

#include "util.h"

#define ENV_DIRECTORY "SOFTIB_DIR"
#define ENV_NODE "SOFTIB_NODE"
#define ENV_NO_SYSLOG "SOFTIB_NO_SYSLOG"

#define SOCKET_NAME "softib.socket"
#define NODES_NAME "nodes"
#define NAME_SIZE 32
#define MAX_MESSAGE ((size_t)128 * 1024)

enum request {
	REQUEST_COMMAND, /* JSON both ways, from the softib command */
	REQUEST_OPEN_VERBS, /* open_request; the reply is open_reply and the subnet's memory */
	REQUEST_OPEN_UMAD, /* open_request; the reply brings the socket that MADs arrive on */
	REQUEST_OPEN_ISSM, /* open_request */
	REQUEST_EVENTS, /* brings the socket that port events are to be sent on */
	REQUEST_CAPTURE_FILE, /* the reply brings the file, if a capture is running */
	REQUEST_REGISTER, /* ib_user_mad_reg_req2; the reply is the agent's number */
	REQUEST_UNREGISTER, /* the agent's number */
	REQUEST_SEND_MAD, /* ib_user_mad */
	NOTICE_COUNTERS, /* a counter that sysfs shows has changed; there is no reply */
};

struct open_request {
	uint32_t subnet_size; /* tells the builds of softib apart */
	uint32_t device_number;
	char node[NAME_SIZE];
	char program[NAME_SIZE];
};

struct open_reply {
	uint32_t adapter;
	uint32_t client;
};

struct message {
	int32_t code; /* enum request, or in a reply 0 or a negative errno */
	void *data;
	size_t size;
	int fd; /* travels with it, or -1 */
};

static inline struct message
make_message(int32_t code, const void *data, size_t size)
{
	return (struct message){.code = code, .data = (void *)data, .size = size, .fd = -1};
}

/* These return a socket or a negative errno. */
int channel_listen(const char *directory);
int channel_connect(const char *directory);

/* These return 0 or a negative errno. On receipt, size goes from the room to the length. */
int channel_send(int channel, const struct message *message);
int channel_receive(int channel, struct message *message);

/* Returns the reply's code, or -ENODEV if the fabric is gone. The reply may be NULL. */
int channel_call(int channel, struct message request, struct message *reply);

/* Returns once the fabric has freed what the connection held. */
void channel_close(int channel);

#endif
