/* SPDX-License-Identifier: BSD-3-Clause */
/* The directory that holds one fabric, and how a program is put on one of its nodes. */
#ifndef SOFTIB_INSTANCE_H
#define SOFTIB_INSTANCE_H

#include <limits.h>

#include "common/util.h"

#define LOCK_NAME "softib.lock"
#define FABRIC_LOG_NAME "softib.log"
#define MANAGER_NAME "opensm"
#define MANAGER_LOG_NAME MANAGER_NAME "/opensm.log"
#define STANDBY_LOG_NAME MANAGER_NAME "/sm2/opensm.log"
#define PARTITIONS_NAME MANAGER_NAME "/partitions.conf"

/* libibverbs keeps the sysfs paths below it in 256 bytes. */
#define MAX_DIRECTORY_LENGTH 150

struct instance {
	char directory[MAX_DIRECTORY_LENGTH + 1];
	bool created; /* by softib, which then also removes it */
	int lock_fd;
};

struct path {
	char text[PATH_MAX];
};

/* Those that return false have told the user why. */
bool instance_locate(struct instance *instance);

/* Takes the directory for a new fabric, and clears out what a killed one left. */
bool instance_claim(struct instance *instance);
void instance_remove(struct instance *instance);

PRINTF_LIKE(2, 3)
struct path instance_path(const struct instance *instance, const char *format, ...);

/* The library that is preloaded. A failure says why. */
bool find_library(struct path *library);

/* Sets this process's environment so that what it executes runs on the node. */
bool instance_enter_node(const struct instance *instance, const char *node);

/* Replaces a file in one step, making its folders if needed. */
bool write_file(const char *path, const void *content, size_t size);
bool make_parent_folders(const char *path);
void remove_tree(const char *path);

/* Prints an error message. Always returns false. */
PRINTF_LIKE(1, 2) bool complain(const char *format, ...);

#endif
