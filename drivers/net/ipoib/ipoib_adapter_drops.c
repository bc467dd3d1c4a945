/* SPDX-License-Identifier: BSD-3-Clause */

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "ipoib_adapter_drops.h"

/* EAL's reader for sysfs would log an error each time on adapters that lack the file. */
static bool
read_count(const char *path, uint32_t *count)
{
	FILE *file = fopen(path, "re");
	char line[32];
	bool found;

	if (file == NULL)
		return false;
	found = fgets(line, sizeof(line), file) != NULL;
	fclose(file);
	if (found)
		*count = strtoull(line, NULL, 10);
	return found;
}

void
ipoib_adapter_drops_init(struct ipoib_adapter_drops *drops, const struct ibv_device *device,
			 uint8_t port_number)
{
	*drops = (struct ipoib_adapter_drops){.lock = RTE_SPINLOCK_INITIALIZER};
	snprintf(drops->path, sizeof(drops->path), "%s/ports/%u/hw_counters/out_of_buffer",
		 device->ibdev_path, port_number);
	read_count(drops->path, &drops->latest);
}

uint64_t
ipoib_adapter_drops_read(struct ipoib_adapter_drops *drops)
{
	uint64_t total;
	uint32_t count;

	rte_spinlock_lock(&drops->lock);
	if (read_count(drops->path, &count)) {
		drops->total += count - drops->latest;
		drops->latest = count;
	}
	total = drops->total;
	rte_spinlock_unlock(&drops->lock);
	return total;
}
