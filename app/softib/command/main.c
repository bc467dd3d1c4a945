/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "commands.h"
#include "common/capture.h"

#define MAX_ARGUMENTS 4 /* of a command that is forwarded */
#define EXIT_USAGE 2
#define EXIT_CANNOT_RUN 126
#define EXIT_NOT_FOUND 127

static bool
command_exec(struct session *session, char **arguments)
{
	char **program = arguments[2] != NULL && strcmp(arguments[1], "--") == 0 ? arguments + 2
										 : arguments + 1;
	int error;

	if (!session_tell(session, WORDS("check-node", arguments[0])) ||
	    !instance_enter_node(&session->instance, arguments[0]))
		return false;
	execvp(program[0], program);
	error = errno;
	complain("cannot run %s: %s", program[0], strerror(error));
	exit(error == ENOENT ? EXIT_NOT_FOUND : EXIT_CANNOT_RUN);
}

static bool
command_capture(struct session *session, char **arguments)
{
	struct stat status;
	json_t *reply;
	int fd;

	if (strcmp(arguments[0], "off") == 0)
		return session_tell(session, WORDS("capture"));
	/* A reader that is slow to empty a pipe would stop the whole fabric. */
	if (stat(arguments[0], &status) == 0 && !S_ISREG(status.st_mode))
		return complain("cannot capture to %s; expected a regular file", arguments[0]);
	fd = open(arguments[0], O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	/* The running capture may be to this very file. */
	if (fd >= 0 && !session_tell(session, WORDS("capture")))
		return false;
	if (fd < 0 || ftruncate(fd, 0) < 0 || !capture_begin(fd))
		return complain("cannot write %s: %s", arguments[0], strerror(errno));
	reply = session_ask(session, WORDS("capture"), fd);
	json_decref(reply);
	return reply != NULL;
}

/* Passes a command on as it is. */
static bool
forward(struct session *session, const char *verb, char **arguments)
{
	const char *words[MAX_ARGUMENTS + 2] = {verb};

	for (size_t i = 0; i < MAX_ARGUMENTS && arguments[i] != NULL; i++)
		words[i + 1] = arguments[i];
	return session_tell(session, words);
}

static bool
command_link(struct session *session, char **arguments)
{
	return forward(session, "link", arguments) && session_settle(session);
}

static bool
command_trunk(struct session *session, char **arguments)
{
	return forward(session, "trunk", arguments) && session_settle(session);
}

static bool
command_adapter(struct session *session, char **arguments)
{
	return forward(session, "adapter", arguments) && session_settle(session);
}

static bool
command_guid(struct session *session, char **arguments)
{
	return forward(session, "guid", arguments) && session_settle(session);
}

static bool
restart_sm(struct session *session)
{
	return session_stop_sm(session, "stop-sm") && session_start_sm(session);
}

static bool
keep_groups(struct session *session, const char *setting)
{
	return session_tell(session, WORDS("keep-groups", setting)) && session_settle(session);
}

/* OpenSM saves the groups and their members, and its successor asks nobody to reregister. */
static bool
restart_sm_quietly(struct session *session)
{
	bool restarted = keep_groups(session, "on") && restart_sm(session);

	return keep_groups(session, "off") && restarted;
}

/* OpenSM reads its table of LIDs only as it starts. */
static bool
command_lid(struct session *session, char **arguments)
{
	bool quiet = arguments[2] != NULL;

	if (quiet && strcmp(arguments[2], "--quiet") != 0)
		return complain("unexpected '%s'; expected: softib lid NODE LID [--quiet]",
				arguments[2]);
	if (quiet && !session_sm_is_running(session))
		return complain("--quiet needs a running OpenSM; run 'softib sm start'");
	if (!session_tell(session, WORDS("lid", arguments[0], arguments[1])))
		return false;
	if (session_sm_is_running(session))
		return quiet ? restart_sm_quietly(session) : restart_sm(session);
	printf("%s will get LID %s at the next 'softib sm start'\n", arguments[0], arguments[1]);
	return true;
}

static bool
command_sm(struct session *session, char **arguments)
{
	if (strcmp(arguments[0], "stop") == 0)
		return session_stop_sm(session, "stop-sm");
	if (strcmp(arguments[0], "start") == 0)
		return session_start_sm(session) &&
		       session_check_partitions(session, "the partitions");
	if (strcmp(arguments[0], "restart") == 0)
		return restart_sm(session);
	if (strcmp(arguments[0], "failover") == 0)
		return session_stop_sm(session, "crash-sm") && session_start_sm(session);
	return complain("unknown action '%s'; expected stop, start, restart or failover",
			arguments[0]);
}

static bool
command_fault(struct session *session, char **arguments)
{
	return forward(session, "fault", arguments) &&
	       (strcmp(arguments[1], "leave") != 0 ||
		session_await_done(session, WORDS("leave-result", arguments[0])));
}

static const struct command {
	const char *name;
	const char *parameters;
	const char *summary;
	int fewest, most;
	bool needs_fabric;
	bool (*run)(struct session *session, char **arguments);
} commands[] = {
	{"up", "[FABRIC.ini] [--partitions FILE]", "start a fabric; by default, nodes n1 to n4", 0,
	 3, false, command_up},
	{"exec", "NODE COMMAND...", "run a program with that node's adapter", 2, INT_MAX, true,
	 command_exec},
	{"status", "[--json]", "show ports, programs and counters", 0, 1, true, command_status},
	{"capture", "FILE | off", "write all packets to a pcap file", 1, 1, true, command_capture},
	{"link", "NODE up | down", "plug in or pull a node's cable", 2, 2, true, command_link},
	{"trunk", "N up | down", "the same for the cable after switch N", 2, 2, true,
	 command_trunk},
	{"adapter", "NODE remove | insert [LAYER [NAME]]", "take out or put back a node's adapter",
	 2, 4, true, command_adapter},
	{"guid", "NODE GUID", "give a GUID to a node that has none", 2, 2, true, command_guid},
	{"lid", "NODE LID [--quiet]", "give a node another LID", 2, 3, true, command_lid},
	{"sm", "stop | start | restart | failover", "control the subnet manager", 1, 1, true,
	 command_sm},
	{"partitions", "FILE", "apply an OpenSM partition file", 1, 1, true, command_partitions},
	{"fault", "NODE KIND [VALUE [SEED]]", "inject one of the faults below", 2, 4, true,
	 command_fault},
	{"down", "", "end the fabric and remove its files", 0, 0, false, command_down},
};

#define SYNOPSIS_WIDTH 44

static const char faults[] =
	"\nFaults:\n"
	"  send-error [QPN], recv-error [QPN]           fail the next send or receive\n"
	"  cq-error [QPN]                               fail the CQ of the next datagram\n"
	"  congestion on|off                            keep datagrams in their send queues\n"
	"  setup N                                      fail the Nth set-up call from now\n"
	"  sa-loss, sa-busy, cm-loss PERCENT [SEED]     lose MADs, or answer that the SA is busy\n"
	"  sa-delay MILLISECONDS                        hold back the SA's answers\n"
	"  sa-refuse COUNT                              refuse the next joins\n"
	"  leave [MGID]                                 leave a group, as another agent might\n"
	"  clear                                        end all of the node's faults\n";

static void
print_usage(FILE *out)
{
	fputs("Usage: softib COMMAND | --help | --version\n\n"
	      "Software InfiniBand adapters and switches, for unmodified rdma-core and OpenSM.\n\n",
	      out);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++)
		fprintf(out, "  %s %-*s%s\n", commands[i].name,
			SYNOPSIS_WIDTH - (int)strlen(commands[i].name), commands[i].parameters,
			commands[i].summary);
	fputs(faults, out);
	fputs("\nSOFTIB_DIR names the fabric's directory, so that several can run side by side.\n",
	      out);
}

static bool
asks_for_help(const char *word)
{
	return word != NULL && (strcmp(word, "--help") == 0 || strcmp(word, "-h") == 0);
}

static int
run(const struct command *command, int count, char **arguments)
{
	static struct session session;
	bool help = asks_for_help(arguments[0]);

	if (help || count < command->fewest || count > command->most) {
		fprintf(help ? stdout : stderr, "Usage: softib %s %s\n  %s\n", command->name,
			command->parameters, command->summary);
		if (command->run == command_fault)
			fputs(faults, help ? stdout : stderr);
		return help ? EXIT_SUCCESS : EXIT_USAGE;
	}
	if (!instance_locate(&session.instance) ||
	    (command->needs_fabric && !session_open(&session)))
		return EXIT_FAILURE;
	return command->run(&session, arguments) ? EXIT_SUCCESS : EXIT_FAILURE;
}

int
main(int argc, char **argv)
{
	if (argc < 2) {
		print_usage(stderr);
		return EXIT_USAGE;
	}
	if (asks_for_help(argv[1]) || strcmp(argv[1], "help") == 0) {
		print_usage(stdout);
		return EXIT_SUCCESS;
	}
	if (strcmp(argv[1], "--version") == 0) {
		puts("softib " PROJECT_VERSION);
		return EXIT_SUCCESS;
	}
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (strcmp(argv[1], commands[i].name) == 0)
			return run(&commands[i], argc - 2, argv + 2);
	}
	complain("unknown command '%s'; 'softib --help' lists them", argv[1]);
	return EXIT_USAGE;
}
