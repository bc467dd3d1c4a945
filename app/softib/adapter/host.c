/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/capability.h>

#include "host.h"

/* The limit applies to the process, over all its contexts. */
static uint64_t pinned_pages;

/* A capability that is held only inside a user namespace counts for nothing with an adapter. */
static bool
in_first_user_namespace(void)
{
	FILE *map = fopen("/proc/self/uid_map", "re");
	char line[64];
	bool whole;

	if (map == NULL)
		return true;
	whole = fgets(line, sizeof(line), map) != NULL && strstr(line, " 4294967295") != NULL;
	fclose(map);
	return whole;
}

bool
host_capable(unsigned int capability)
{
	struct __user_cap_header_struct header = {.version = _LINUX_CAPABILITY_VERSION_3};
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = {0};

	return syscall(SYS_capget, &header, sets) == 0 &&
	       (sets[CAP_TO_INDEX(capability)].effective & CAP_TO_MASK(capability)) != 0 &&
	       in_first_user_namespace();
}

/* Without /proc there is no telling, and the range is taken to be good. */
static bool
is_accessible(uint64_t start, uint64_t end, bool writable)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char *line = NULL;
	size_t room = 0;

	if (maps == NULL)
		return true;
	while (start < end && getline(&line, &room, maps) > 0) {
		char *rest;
		uint64_t first = strtoull(line, &rest, 16);
		uint64_t after = strtoull(rest + 1, &rest, 16);

		if (after <= start)
			continue;
		if (first > start || rest[1] != 'r' || (writable && rest[2] != 'w'))
			break;
		start = after;
	}
	free(line);
	fclose(maps);
	return start >= end;
}

static uint64_t
page_of(uint64_t address)
{
	return address / getpagesize();
}

/* A page of doorbell records is pinned once, for all the objects that have a record in it. */
static uint64_t
record_pages(const struct context *context, const struct object *object)
{
	if (object->record == NULL)
		return 0;
	for (uint32_t handle = 0; handle < context->objects_end; handle++) {
		const struct object *other = context->objects[handle];

		if (other != NULL && other != object &&
		    page_of((uintptr_t)other->record) == page_of((uintptr_t)object->record))
			return 0;
	}
	return 1;
}

static int
charge(const struct context *context, struct object *object, uint64_t pages)
{
	uint64_t total = pinned_pages + pages + record_pages(context, object);
	struct rlimit limit;

	if (getrlimit(RLIMIT_MEMLOCK, &limit) < 0)
		return -errno;
	if (total > page_of(limit.rlim_cur) && !host_capable(CAP_IPC_LOCK))
		return limit.rlim_cur == 0 ? -EPERM : -ENOMEM;
	pinned_pages = total;
	object->pinned_pages = pages;
	return 0;
}

int
host_pin(struct context *context, struct object *object, uint64_t address, uint64_t length,
	 bool writable)
{
	if (length == 0 || address + length < address)
		return -EINVAL;
	if (context->adapter->limit_locked_memory) {
		int error = charge(context, object,
				   page_of(address + length - 1) - page_of(address) + 1);

		if (error != 0)
			return error;
	}
	return is_accessible(address, address + length, writable) ? 0 : -EFAULT;
}

void
host_unpin(struct context *context, struct object *object)
{
	if (object->pinned_pages != 0)
		pinned_pages -= object->pinned_pages + record_pages(context, object);
}
