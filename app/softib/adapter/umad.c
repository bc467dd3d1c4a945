/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * /dev/infiniband/umadN and issmN. The application's descriptor is a socket on which the fabric
 * delivers MADs, so poll and epoll work as they are. The rest goes by request, to get its errno.
 */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <pthread.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <unistd.h>

#include "common/kernel_mad.h"
#include "files.h"

#define HEADER_SIZE sizeof(struct ib_user_mad_hdr)

struct umad_file {
	struct file file;
	int channel;
	bool pkey_header; /* the header has its current form, with a P_Key index */
	bool header_settled; /* by the first agent */
	pthread_mutex_t lock;
};

static int
call_fabric(struct umad_file *umad, struct message request, struct message *reply)
{
	int error;

	pthread_mutex_lock(&umad->lock);
	error = channel_call(umad->channel, request, reply);
	pthread_mutex_unlock(&umad->lock);
	return error;
}

static int
register_agent(struct umad_file *umad, const struct ib_user_mad_reg_req2 *agent, uint32_t *id)
{
	struct message reply = make_message(0, id, sizeof(*id));
	int error;

	if (!umad->pkey_header)
		return -EINVAL;
	error = call_fabric(umad, make_message(REQUEST_REGISTER, agent, sizeof(*agent)), &reply);
	umad->header_settled |= error == 0;
	return error;
}

static int
register_first_form(struct umad_file *umad, struct ib_user_mad_reg_req *old)
{
	struct ib_user_mad_reg_req2 agent;

	memset(&agent, 0, sizeof(agent));
	agent.qpn = old->qpn;
	agent.mgmt_class = old->mgmt_class;
	agent.mgmt_class_version = old->mgmt_class_version;
	agent.oui = old->oui[0] << 16 | old->oui[1] << 8 | old->oui[2];
	agent.rmpp_version = old->rmpp_version;
	memcpy(agent.method_mask, old->method_mask, sizeof(agent.method_mask));
	return register_agent(umad, &agent, &old->id);
}

static int
register_second_form(struct umad_file *umad, struct ib_user_mad_reg_req2 *agent)
{
	/* The one flag asks for RMPP segments. The kernel's way to refuse is to say what it has. */
	if (agent->flags != 0) {
		agent->flags = 0;
		return -EINVAL;
	}
	umad->pkey_header = true;
	return register_agent(umad, agent, &agent->id);
}

static int
umad_file_ioctl(struct file *file, unsigned long request, void *argument)
{
	struct umad_file *umad = (struct umad_file *)file;

	switch (request) {
	case IB_USER_MAD_ENABLE_PKEY:
		umad->pkey_header = true;
		return umad->header_settled ? -EINVAL : 0;
	case IB_USER_MAD_REGISTER_AGENT:
		return register_first_form(umad, argument);
	case IB_USER_MAD_REGISTER_AGENT2:
		return register_second_form(umad, argument);
	case IB_USER_MAD_UNREGISTER_AGENT:
		return call_fabric(
			umad, make_message(REQUEST_UNREGISTER, argument, sizeof(uint32_t)), NULL);
	default:
		return -ENOTTY;
	}
}

/* A message that does not fit stays queued. If its first segment fits, the reader gets that. */
static ssize_t
take_message(int fd, void *buffer, size_t room)
{
	ssize_t size = recv(fd, buffer, room, MSG_PEEK | MSG_TRUNC | MSG_DONTWAIT);

	if (size <= 0)
		return size == 0 ? -EIO : -errno;
	if ((size_t)size > room)
		return room < HEADER_SIZE + sizeof(struct umad_packet) ? -EINVAL : -ENOSPC;
	return recv(fd, buffer, room, MSG_DONTWAIT) < 0 ? -errno : size;
}

static ssize_t
umad_file_read(struct file *file, void *buffer, size_t room)
{
	struct umad_file *umad = (struct umad_file *)file;
	struct pollfd readable = {.fd = file->fd, .events = POLLIN};

	if (room < HEADER_SIZE)
		return -EINVAL;
	for (;;) {
		int cancel_state;
		ssize_t size;

		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state);
		pthread_mutex_lock(&umad->lock);
		size = take_message(file->fd, buffer, room);
		pthread_mutex_unlock(&umad->lock);
		pthread_setcancelstate(cancel_state, NULL);
		if (size != -EAGAIN || (fcntl(file->fd, F_GETFL) & O_NONBLOCK) != 0)
			return size;
		if (poll(&readable, 1, -1) < 0)
			return -errno;
	}
}

static ssize_t
umad_file_write(struct file *file, const void *buffer, size_t size)
{
	int error;

	if (size > MAX_MESSAGE)
		return -ENOMEM;
	error = call_fabric((struct umad_file *)file, make_message(REQUEST_SEND_MAD, buffer, size),
			    NULL);
	return error != 0 ? error : (ssize_t)size;
}

static void
umad_file_release(struct file *file)
{
	struct umad_file *umad = (struct umad_file *)file;

	channel_close(umad->channel);
	free(umad);
}

static void
umad_file_abandon(struct file *file)
{
	close(((struct umad_file *)file)->channel);
}

static const struct file_operations umad_operations = {
	.ioctl = umad_file_ioctl,
	.read = umad_file_read,
	.write = umad_file_write,
	.release = umad_file_release,
	.abandon = umad_file_abandon,
};

int
umad_open(unsigned int device_number, int flags)
{
	struct message reply = make_message(0, NULL, 0);
	int channel = fabric_open(REQUEST_OPEN_UMAD, device_number, &reply);
	struct umad_file *umad;
	int error = -ENOMEM;

	if (channel < 0)
		return channel;
	fcntl(reply.fd, F_SETFL, flags & O_NONBLOCK);
	umad = malloc(sizeof(*umad));
	if (umad != NULL) {
		*umad = (struct umad_file){
			.file = {.operations = &umad_operations, .fd = reply.fd},
			.channel = channel,
			.lock = PTHREAD_MUTEX_INITIALIZER,
		};
		error = file_install(&umad->file);
	}
	if (error == 0)
		return reply.fd;
	free(umad);
	close(reply.fd);
	close(channel);
	return error;
}

/* Holding the file open is all that it is for, so the connection itself will do. */
int
issm_open(unsigned int device_number)
{
	return fabric_open(REQUEST_OPEN_ISSM, device_number, NULL);
}
