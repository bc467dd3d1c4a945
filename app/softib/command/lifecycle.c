/* SPDX-License-Identifier: BSD-3-Clause */
/* softib up and softib down. */
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "commands.h"
#include "fabric/fabric.h"

#define PARTITIONS_OPTION "--partitions"

struct up_options {
	const char *fabric_file;
	const char *partitions_file;
};

static bool
parse_options(char **arguments, struct up_options *options)
{
	for (; *arguments != NULL; arguments++) {
		if (strncmp(*arguments, PARTITIONS_OPTION "=", sizeof(PARTITIONS_OPTION)) == 0)
			options->partitions_file = *arguments + sizeof(PARTITIONS_OPTION);
		else if (strcmp(*arguments, PARTITIONS_OPTION) == 0 && arguments[1] != NULL)
			options->partitions_file = *++arguments;
		else if (**arguments != '-' && options->fabric_file == NULL)
			options->fabric_file = *arguments;
		else
			return complain("unexpected '%s'; expected: softib up [FABRIC.ini] "
					"[--partitions FILE]",
					*arguments);
	}
	return true;
}

static bool
load_config(const char *file_name, struct fabric_config *config)
{
	char error[CONFIG_ERROR_SIZE];
	FILE *file;
	bool good;

	config_default(config);
	if (file_name == NULL)
		return true;
	file = fopen(file_name, "re");
	if (file == NULL)
		return complain("cannot read %s: %s", file_name, strerror(errno));
	good = config_read(config, file, file_name, error);
	fclose(file);
	return good || complain("%s", error);
}

static int
compare_fds(const void *a, const void *b)
{
	return *(const int *)a - *(const int *)b;
}

/* The fabric outlives its caller, and must hold none of the caller's pipes open. */
static void
close_inherited_files(const struct fabric *fabric)
{
	int kept[] = {fabric->instance->lock_fd, fabric->subnet_fd, fabric->listener};
	int next = STDERR_FILENO + 1;

	qsort(kept, ARRAY_SIZE(kept), sizeof(kept[0]), compare_fds);
	for (size_t i = 0; i < ARRAY_SIZE(kept); next = kept[i++] + 1) {
		while (next < kept[i])
			close(next++);
	}
	closefrom(next);
}

/* Otherwise a file of the fabric's could get the number of a standard stream that is closed. */
static void
occupy_standard_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_RDWR | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

static _Noreturn void
become_fabric(struct fabric *fabric)
{
	struct path log_path = instance_path(fabric->instance, FABRIC_LOG_NAME);
	int log = open(log_path.text, O_WRONLY | O_CREAT | O_APPEND | O_CLOEXEC, 0666);
	int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);

	if (log < 0 || nothing < 0 || setsid() < 0 || chdir("/") < 0) {
		complain("cannot detach the fabric process: %s", strerror(errno));
		instance_remove(fabric->instance);
		_exit(EXIT_FAILURE);
	}
	dup2(nothing, STDIN_FILENO);
	dup2(log, STDOUT_FILENO);
	dup2(log, STDERR_FILENO);
	close_inherited_files(fabric);
	prctl(PR_SET_NAME, "softib-fabric");
	fabric_serve(fabric);
	_exit(EXIT_SUCCESS);
}

static bool
launch(struct instance *instance, const struct fabric_config *config, const char *partitions_file)
{
	bool installed =
		partitions_file != NULL
			? partitions_install(instance, partitions_file)
			: partitions_install_default(instance, config->sa_mtu > IBV_MTU_4096);
	struct fabric *fabric = installed ? fabric_create(instance, config) : NULL;
	pid_t pid;

	if (fabric == NULL)
		return false;
	pid = fork();
	if (pid < 0)
		return complain("cannot start the fabric process: %s", strerror(errno));
	if (pid == 0)
		become_fabric(fabric);
	close(fabric->listener);
	close(instance->lock_fd);
	return true;
}

/* The fabric closes the connection by ending, after it has removed its files. */
static bool
shut_down(struct session *session)
{
	char nothing;

	return session_tell(session, WORDS("down")) &&
	       recv(session->channel, &nothing, sizeof(nothing), 0) <= 0;
}

bool
command_up(struct session *session, char **arguments)
{
	struct up_options options = {0};
	struct fabric_config config;
	struct path opensm;

	if (!parse_options(arguments, &options) || !load_config(options.fabric_file, &config))
		return false;
	if (config.start_sm && !manager_find_program(&opensm))
		return complain("%s", OPENSM_MISSING);
	occupy_standard_streams();
	if (!instance_claim(&session->instance))
		return false;
	if (!launch(&session->instance, &config, options.partitions_file)) {
		instance_remove(&session->instance);
		return false;
	}
	if (!session_open(session))
		return false;
	if (!config.start_sm ||
	    (session_start_sm(session) &&
	     session_check_partitions(session, options.partitions_file ?: "the partitions")))
		return true;
	shut_down(session);
	return false;
}

bool
command_down(struct session *session, char **arguments __attribute__((unused)))
{
	struct path lock = instance_path(&session->instance, LOCK_NAME);

	session->channel = channel_connect(session->instance.directory);
	if (session->channel >= 0)
		return shut_down(session);
	if (session->channel != -ENOENT && session->channel != -ECONNREFUSED)
		return session_open(session);
	/* A fabric that was killed leaves its files. */
	if (access(lock.text, F_OK) < 0)
		return true;
	if (!instance_claim(&session->instance))
		return false;
	instance_remove(&session->instance);
	return true;
}
