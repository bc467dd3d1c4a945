/* SPDX-License-Identifier: BSD-3-Clause */
/* The files and the command line of the OpenSM on one of the hidden nodes. */
#ifndef SOFTIB_OPENSM_H
#define SOFTIB_OPENSM_H

#include "manager.h"

#define OPENSM_LOG "opensm.log"

struct path opensm_path(const struct manager *manager, unsigned int seat, const char *name);

/* A running OpenSM reads these again when it is asked to sweep. */
bool opensm_write_options(const struct manager *manager, unsigned int seat);

/* Returns NULL and sets *pid, or else why it could not. */
const char *opensm_launch(const struct manager *manager, unsigned int seat, pid_t *pid);

#endif
