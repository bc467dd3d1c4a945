/* SPDX-License-Identifier: BSD-3-Clause */
/* The fabric process: one thread that serves every device file and every command. */
#ifndef SOFTIB_FABRIC_H
#define SOFTIB_FABRIC_H

#include <sys/queue.h>

#include "instance.h"
#include "manager.h"
#include "topology.h"

#define MAX_OPEN_FILES 480

enum role {
	ROLE_COMMAND,
	ROLE_VERBS,
	ROLE_UMAD,
	ROLE_ISSM,
};

struct connection {
	TAILQ_ENTRY(connection) link;
	int channel;
	enum role role;
	pid_t pid;
	char program[NAME_SIZE];
	struct hca *hca; /* NULL for a command */
	bool orphaned; /* that adapter has been taken out since */
	unsigned int client; /* verbs */
	int events_fd; /* verbs, or -1 */
	struct umad *umad;
};

struct fabric {
	struct instance *instance;
	struct topology topology;
	struct manager manager;
	int subnet_fd;
	int listener;
	int capture_fd;
	uint64_t clients_in_use;
	uint32_t agents_registered;
	bool stopping;
	uint64_t counters_due; /* when to write changed counters to sysfs, or 0 */
	TAILQ_HEAD(, delayed_mad) delayed;
	unsigned int delayed_count;
	TAILQ_HEAD(, connection) connections;
};

/* Builds the fabric and its files in a claimed directory. Says why if it returns NULL. */
struct fabric *fabric_create(struct instance *instance, const struct fabric_config *config);

/* Returns after "softib down" or SIGTERM, with OpenSM ended and the directory emptied. */
void fabric_serve(struct fabric *fabric);

#endif
