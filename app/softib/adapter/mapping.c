/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * All mappings of a context lie in one sparse file, each at a place that its handle gives. The
 * engine has a view of its own, since the application may unmap while the engine is reading.
 */
#include <errno.h>
#include <fcntl.h>
#include <sys/mman.h>
#include <unistd.h>

#include "mapping.h"

#define PLACE_SIZE ((off_t)1 << 27)

uint64_t
mapping_offset(const struct object *object)
{
	return object->handle * PLACE_SIZE;
}

int
mapping_open(void)
{
	int fd = memfd_create("softib-rings", MFD_CLOEXEC);

	if (fd < 0)
		return -errno;
	if (ftruncate(fd, MAX_OBJECTS * PLACE_SIZE) == 0)
		return fd;
	close(fd);
	return -ENOMEM;
}

int
mapping_create(struct context *context, struct object *object, size_t size)
{
	void *memory;

	size = roundup(size, getpagesize());
	if (size > PLACE_SIZE)
		return -ENOMEM;
	memory = mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, context->mappings_fd,
		      mapping_offset(object));
	if (memory == MAP_FAILED)
		return -ENOMEM;
	object->mapping = memory;
	object->mapping_size = size;
	return 0;
}

void
mapping_destroy(struct context *context, struct object *object)
{
	if (object->mapping == NULL)
		return;
	munmap(object->mapping, object->mapping_size);
	fallocate(context->mappings_fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE,
		  mapping_offset(object), object->mapping_size);
}

int
mapping_backing(const struct context *context, off_t offset, size_t length)
{
	uint64_t handle = offset / PLACE_SIZE;
	const struct object *object = handle < MAX_OBJECTS ? context->objects[handle] : NULL;

	if (object == NULL || offset % PLACE_SIZE != 0 || length > object->mapping_size)
		return -EINVAL;
	return context->mappings_fd;
}
