/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <limits.h>
#include <pthread.h>
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "common/subnet.h"
#include "files.h"

#define MAX_FD 65536

static struct file *_Atomic files[MAX_FD];
static _Atomic int files_end;
static _Atomic pid_t owner;

/* Copied at start: a program may change its environment later. */
static char directory[PATH_MAX / 2];
static char node[NAME_SIZE];
static char root[PATH_MAX];

static void
abandon_files(void)
{
	for (int fd = 0; fd < files_end; fd++) {
		struct file *file = atomic_exchange(&files[fd], NULL);

		if (file != NULL && file->operations->abandon != NULL)
			file->operations->abandon(file);
	}
}

static void
identify_node(void)
{
	snprintf(directory, sizeof(directory), "%s", getenv(ENV_DIRECTORY) ?: "");
	snprintf(node, sizeof(node), "%s", getenv(ENV_NODE) ?: "");
	/* Nothing can exist below /dev/null, so without a node there are no adapters at all. */
	if (directory[0] == '\0' || node[0] == '\0')
		snprintf(root, sizeof(root), "/dev/null");
	else
		snprintf(root, sizeof(root), "%s/" NODES_NAME "/%s", directory, node);
	pthread_atfork(NULL, NULL, abandon_files);
}

const char *
node_root(void)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;

	pthread_once(&once, identify_node);
	return root;
}

int
file_install(struct file *file)
{
	int end = files_end;

	if (file->fd >= MAX_FD)
		return -EMFILE;
	while (end <= file->fd && !atomic_compare_exchange_weak(&files_end, &end, file->fd + 1))
		;
	owner = getpid();
	files[file->fd] = file;
	return 0;
}

struct file *
file_find(int fd)
{
	return fd >= 0 && fd < files_end ? files[fd] : NULL;
}

struct file *
file_remove(int fd)
{
	/* A child of vfork() shares this memory, but closes only its own descriptors. */
	if (file_find(fd) == NULL || getpid() != owner)
		return NULL;
	return atomic_exchange(&files[fd], NULL);
}

static void
explain(int error)
{
	if (error == -EPROTO)
		fprintf(stderr, "softib: another build started this fabric; run 'softib down' and "
				"'softib up'\n");
	else if (error == -EUSERS)
		fprintf(stderr,
			"softib: the fabric has its limit of %d open verbs contexts; close one\n",
			MAX_CLIENTS);
	else if (error == -ENODEV)
		fprintf(stderr, "softib: no fabric answers in %s; start one with 'softib up'\n",
			directory);
}

int
fabric_open(enum request request, unsigned int device_number, struct message *reply)
{
	struct open_request details = {
		.subnet_size = sizeof(struct subnet),
		.device_number = device_number,
	};
	int channel = channel_connect(directory);
	int error = channel == -ENOENT || channel == -ECONNREFUSED ? -ENODEV : channel;

	if (channel >= 0) {
		snprintf(details.node, sizeof(details.node), "%s", node);
		snprintf(details.program, sizeof(details.program), "%s",
			 program_invocation_short_name);
		error = channel_call(channel, make_message(request, &details, sizeof(details)),
				     reply);
		if (error == 0)
			return channel;
		close(channel);
	}
	explain(error);
	return error;
}
