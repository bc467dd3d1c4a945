/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the real OpenSM as a child, on one of the hidden nodes, and follows its sweeps. */
#ifndef SOFTIB_MANAGER_H
#define SOFTIB_MANAGER_H

#include "instance.h"
#include "topology.h"

enum sweep {
	SWEEP_WANTED, /* something changed, and no sweep has begun since */
	SWEEP_BEGUN,
	SWEEP_DONE,
};

struct manager {
	const struct instance *instance;
	struct topology *topology;
	unsigned int lmc;
	unsigned int path_sl;
	unsigned int seat; /* which of the hidden nodes */
	pid_t pid; /* 0 while there is none */
	enum sweep sweep;
	off_t log_position; /* how far the log has been read */
	char partitions_error[256]; /* OpenSM's objection in the latest sweep, if any */
	uint64_t kill_deadline; /* 0 unless it was asked to stop */
	uint64_t next_reminder;
};

#define OPENSM_MISSING                                                                       \
	"opensm is neither on PATH nor in /usr/sbin; run './dev build' and 'eval \"$(./dev " \
	"env)\"', "                                                                          \
	"which provide it without installing its service"

bool manager_find_program(struct path *program);

/* Returns NULL, or why it could not. */
const char *manager_start(struct manager *manager);
void manager_stop(struct manager *manager, int signal);
void manager_request_sweep(struct manager *manager);

/* Tells whether a sweep has begun and ended since the last request, or since the start. */
bool manager_has_swept(struct manager *manager);

/* To be shown each MAD that a host sends. */
void manager_observe(struct manager *manager, const struct hca *sender, const struct umad_hdr *mad);

/* Reaps the child and repeats signals. Returns when to call again, or UINT64_MAX. */
uint64_t manager_service(struct manager *manager);

#endif
