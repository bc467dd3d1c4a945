/* SPDX-License-Identifier: BSD-3-Clause */
/* The softib command's connection to a running fabric. Whatever fails here has said why. */
#ifndef SOFTIB_SESSION_H
#define SOFTIB_SESSION_H

#include <jansson.h>

#include "fabric/instance.h"

struct session {
	struct instance instance;
	int channel;
};

#define WORDS(...) ((const char *const[]){__VA_ARGS__, NULL})

bool session_open(struct session *session);

/* Sends a request of fabric/control.h, and a descriptor unless it is -1. Returns the reply. */
json_t *session_ask(struct session *session, const char *const *words, int fd);
bool session_tell(struct session *session, const char *const *words);

bool session_sm_is_running(struct session *session);
bool session_stop_sm(struct session *session, const char *how);
bool session_start_sm(struct session *session);

/* Waits until the SM has dealt with the latest change. Returns at once if none is running. */
bool session_settle(struct session *session);

/* Asks OpenSM for a sweep, and waits for it. */
bool session_sweep(struct session *session);

/* Repeats a request until its reply has "done". */
bool session_await_done(struct session *session, const char *const *words);

/* After a sweep: fails if OpenSM could not parse the partitions, which came from this file. */
bool session_check_partitions(struct session *session, const char *file_name);

#endif
