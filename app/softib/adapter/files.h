/* SPDX-License-Identifier: BSD-3-Clause */
/* The device files under /dev/infiniband that this process has open. */
#ifndef SOFTIB_FILES_H
#define SOFTIB_FILES_H

#include <sys/types.h>

#include "common/channel.h"

struct file;

/* They return as the kernel's do: a negative errno on failure. A NULL one is left to libc. */
struct file_operations {
	int (*ioctl)(struct file *file, unsigned long request, void *argument);
	ssize_t (*read)(struct file *file, void *buffer, size_t size);
	ssize_t (*write)(struct file *file, const void *buffer, size_t size);
	/* Returns a descriptor that is to be mapped instead. */
	int (*backing)(struct file *file, off_t offset, size_t length);
	void (*release)(struct file *file);
	/* Lets go of the fabric in a forked child, so that the parent's death is noticed. */
	void (*abandon)(struct file *file);
};

struct file {
	const struct file_operations *operations;
	int fd;
};

int file_install(struct file *file);

/* These take no lock, so that read, write and close stay safe in a signal handler. */
struct file *file_find(int fd);
struct file *file_remove(int fd);

/* Opens a connection for one device file. Returns it or a negative errno. */
int fabric_open(enum request request, unsigned int device_number, struct message *reply);

/* The node's own tree, which holds sys/ and dev/. */
const char *node_root(void);

/* These return the application's descriptor or a negative errno. */
int verbs_open(unsigned int device_number);
int umad_open(unsigned int device_number, int flags);
int issm_open(unsigned int device_number);

#endif
