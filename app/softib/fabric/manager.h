/* SPDX-License-Identifier: BSD-3-Clause */
/* Runs the real OpenSM as a child, on one or both of the hidden nodes, and follows its sweeps. */
#ifndef SOFTIB_MANAGER_H
#define SOFTIB_MANAGER_H

#include "instance.h"
#include "topology.h"

enum sweep {
	SWEEP_WANTED, /* something changed, and no sweep has begun since */
	SWEEP_BEGUN,
	SWEEP_DONE,
};

struct sm_process {
	pid_t pid; /* 0 while there is none */
	off_t log_position; /* how far its log has been read */
	uint64_t kill_deadline; /* 0 unless it was asked to stop */
	uint64_t next_reminder;
};

struct manager {
	const struct instance *instance;
	struct topology *topology;
	unsigned int lmc;
	unsigned int path_sl;
	unsigned int sm_sl;
	bool wants_standby;
	bool keeps_groups; /* over a restart, of which the hosts are then not told */
	unsigned int seat; /* which of the hidden nodes has the master */
	struct sm_process processes[MANAGER_NODES];
	enum sweep sweep;
	bool standing_by; /* the other one has found the master */
	char partitions_error[256]; /* OpenSM's objection in the latest sweep, if any */
};

#define OPENSM_MISSING                                                                       \
	"opensm is not on PATH, beside libsoftib.so or in /usr/sbin. To get it without its " \
	"service, run 'eval \"$(./dev env)\"' in a built checkout, or see 'man softib'"

bool manager_find_program(struct path *program);

static inline unsigned int
standby_seat(const struct manager *manager)
{
	return (manager->seat + 1) % MANAGER_NODES;
}

bool manager_is_running(const struct manager *manager);
bool manager_is_stopping(const struct manager *manager);
bool manager_lacks_standby(const struct manager *manager);

/* These return NULL, or why they could not. */
const char *manager_start(struct manager *manager);
const char *manager_start_standby(struct manager *manager);
const char *manager_keep_groups(struct manager *manager, bool keep);

void manager_stop(struct manager *manager);

/* Kills the master. The standby takes over, or else the next one starts on the other node. */
void manager_crash(struct manager *manager);
void manager_request_sweep(struct manager *manager);

/* Tells whether a sweep has begun and ended since the last request, and any standby is ready. */
bool manager_has_settled(struct manager *manager);

/* To be shown each MAD that a host sends. */
void manager_observe(struct manager *manager, const struct hca *sender, const struct umad_hdr *mad);

/* Reaps the children and repeats signals. Returns when to call again, or UINT64_MAX. */
uint64_t manager_service(struct manager *manager);

#endif
