/* SPDX-License-Identifier: BSD-3-Clause */
/* The subcommands. Each gets its arguments, which end with NULL, and says why if it fails. */
#ifndef SOFTIB_COMMANDS_H
#define SOFTIB_COMMANDS_H

#include "session.h"

bool command_up(struct session *session, char **arguments);
bool command_down(struct session *session, char **arguments);
bool command_partitions(struct session *session, char **arguments);
bool command_status(struct session *session, char **arguments);

/* Copies a partition file into the instance. */
bool partitions_install(const struct instance *instance, const char *file_name);
bool partitions_install_default(const struct instance *instance, bool largest_mtu);

#endif
