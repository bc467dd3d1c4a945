/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "common/channel.h"
#include "session.h"

#define PATIENCE_S 30
#define RETRY_NS (2 * NS_PER_MS)
#define TAIL_BYTES 1500

bool
session_open(struct session *session)
{
	const char *directory = session->instance.directory;

	session->channel = channel_connect(directory);
	if (session->channel == -ENOENT || session->channel == -ECONNREFUSED)
		return complain(
			"no fabric is up in %s; start one with 'softib up', or set " ENV_DIRECTORY,
			directory);
	if (session->channel < 0)
		return complain("cannot reach the fabric in %s: %s", directory,
				strerror(-session->channel));
	return true;
}

static char *
encode_words(const char *const *words)
{
	json_t *list = json_array();
	char *text;

	/* No valid argument is anything but ASCII, so the fabric will refuse this stand-in. */
	for (; *words != NULL; words++)
		json_array_append_new(list, json_string(*words) ?: json_string("(not UTF-8)"));
	text = json_dumps(list, JSON_COMPACT);
	json_decref(list);
	return text;
}

json_t *
session_ask(struct session *session, const char *const *words, int fd)
{
	static char buffer[MAX_MESSAGE];
	struct message reply = make_message(0, buffer, sizeof(buffer));
	char *text = encode_words(words);
	const char *refusal;
	json_t *document;
	int error = -ENOMEM;

	if (text != NULL)
		error = channel_call(session->channel,
				     (struct message){REQUEST_COMMAND, text, strlen(text), fd},
				     &reply);
	free(text);
	document = error == 0 ? json_loadb(buffer, reply.size, 0, NULL) : NULL;
	if (document == NULL) {
		complain("the fabric did not answer: %s; see %s/" FABRIC_LOG_NAME,
			 strerror(error != 0 ? -error : EPROTO), session->instance.directory);
		return NULL;
	}
	refusal = json_string_value(json_object_get(document, "error"));
	if (refusal == NULL)
		return document;
	complain("%s", refusal);
	json_decref(document);
	return NULL;
}

bool
session_tell(struct session *session, const char *const *words)
{
	json_t *reply = session_ask(session, words, -1);

	json_decref(reply);
	return reply != NULL;
}

struct progress {
	bool answered;
	bool running;
	bool stopping;
	bool lacks_standby;
	bool settled;
};

static struct progress
ask_progress(struct session *session)
{
	json_t *reply = session_ask(session, WORDS("progress"), -1);
	const struct progress progress = {
		.answered = reply != NULL,
		.running = json_is_true(json_object_get(reply, "running")),
		.stopping = json_is_true(json_object_get(reply, "stopping")),
		.lacks_standby = json_is_true(json_object_get(reply, "lacks_standby")),
		.settled = json_is_true(json_object_get(reply, "settled")),
	};

	json_decref(reply);
	return progress;
}

bool
session_sm_is_running(struct session *session)
{
	return ask_progress(session).running;
}

static void
show_log_tail(const struct session *session, const char *name)
{
	struct path path = instance_path(&session->instance, "%s", name);
	FILE *log = fopen(path.text, "re");
	char tail[TAIL_BYTES];

	if (log == NULL)
		return;
	fseek(log, -TAIL_BYTES, SEEK_END);
	fprintf(stderr, "--- the end of %s\n", path.text);
	fwrite(tail, 1, fread(tail, 1, sizeof(tail), log), stderr);
	fclose(log);
}

/* Waits for the SM to have settled the subnet, or else for any that is stopping to have ended. */
static bool
await(struct session *session, bool settled)
{
	uint64_t deadline = now_ns() + PATIENCE_S * NS_IN_A_SECOND;
	struct progress progress;

	while ((progress = ask_progress(session)).running && now_ns() < deadline) {
		if (settled ? progress.settled : !progress.stopping)
			return true;
		nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
	}
	if (!progress.answered || (!progress.running && !settled))
		return progress.answered;
	show_log_tail(session, FABRIC_LOG_NAME);
	show_log_tail(session, MANAGER_LOG_NAME);
	show_log_tail(session, STANDBY_LOG_NAME);
	if (!progress.running)
		return complain("OpenSM ended before the subnet was up; its last words are above");
	return complain("OpenSM has not finished after %d s; its last words are above", PATIENCE_S);
}

bool
session_stop_sm(struct session *session, const char *how)
{
	return session_tell(session, WORDS(how)) && await(session, false);
}

bool
session_start_sm(struct session *session)
{
	if (!session_tell(session, WORDS("start-sm")) || !await(session, true))
		return false;
	/* The sweep makes a master that was the standby read its new priority. */
	return !ask_progress(session).lacks_standby ||
	       (session_sweep(session) && session_tell(session, WORDS("start-standby")) &&
		await(session, true));
}

bool
session_sweep(struct session *session)
{
	return session_tell(session, WORDS("sweep")) && session_settle(session);
}

bool
session_await_done(struct session *session, const char *const *words)
{
	for (uint64_t deadline = now_ns() + PATIENCE_S * NS_IN_A_SECOND; now_ns() < deadline;) {
		json_t *reply = session_ask(session, words, -1);
		bool answered = reply != NULL, done = json_is_true(json_object_get(reply, "done"));

		json_decref(reply);
		if (done || !answered)
			return done;
		nanosleep(&(struct timespec){.tv_nsec = RETRY_NS}, NULL);
	}
	return complain("OpenSM has not answered after %d s; see its log in %s/" MANAGER_NAME,
			PATIENCE_S, session->instance.directory);
}

bool
session_settle(struct session *session)
{
	struct progress progress = ask_progress(session);

	return progress.answered && (!progress.running || await(session, true));
}

bool
session_check_partitions(struct session *session, const char *file_name)
{
	json_t *reply = session_ask(session, WORDS("progress"), -1);
	const char *objection = json_string_value(json_object_get(reply, "partitions_error"));
	bool accepted = objection != NULL && objection[0] == '\0';

	if (objection != NULL && !accepted)
		complain("OpenSM rejects %s: %s; opensm(8) describes the format", file_name,
			 objection);
	json_decref(reply);
	return accepted;
}
