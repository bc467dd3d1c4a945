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
	uint32_t count = 0;

	snprintf(drops->path, sizeof(drops->path), "%s/ports/%u/hw_counters/out_of_buffer",
		 device->ibdev_path, port_number);
	read_count(drops->path, &count);
	drops->first = count;
	drops->latest = count;
}

/* With no lock, which a secondary process could take with it if it were killed while reading. */
uint64_t
ipoib_adapter_drops_read(struct ipoib_adapter_drops *drops)
{
	uint64_t known = __atomic_load_n(&drops->latest, __ATOMIC_RELAXED);
	uint32_t count;

	/* The file is read after `known`, so it is never behind that. */
	while (read_count(drops->path, &count)) {
		const uint64_t latest = known + (uint32_t)(count - known);

		if (__atomic_compare_exchange_n(&drops->latest, &known, latest, false,
						__ATOMIC_RELAXED, __ATOMIC_RELAXED))
			return latest - drops->first;
	}
	return known - drops->first;
}
