/* SPDX-License-Identifier: BSD-3-Clause */
/* The files that stand for /sys and /dev on each node. */
#ifndef SOFTIB_SYSFS_H
#define SOFTIB_SYSFS_H

#include "instance.h"
#include "topology.h"

bool sysfs_create(const struct instance *instance, struct topology *topology);
bool sysfs_add_adapter(const struct instance *instance, struct hca *hca);
void sysfs_write_guid(const struct instance *instance, const struct hca *hca);
void sysfs_remove_adapter(const struct instance *instance, const struct hca *hca);
void sysfs_write_counters(const struct instance *instance, const struct hca *hca);

/* Rewrites the port's files that differ between hca->published and the view. */
bool sysfs_update(const struct instance *instance, const struct hca *hca,
		  const struct port_view *view);

#endif
