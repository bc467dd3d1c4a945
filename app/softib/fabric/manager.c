/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "manager.h"

#define OPTIONS_NAME MANAGER_NAME "/opensm.conf"
#define POLICY_NAME MANAGER_NAME "/qos-policy.conf"
#define LIDS_NAME MANAGER_NAME "/guid2lid"

/* OpenSM misses a signal that comes just before it sleeps, so signals are repeated. */
#define REMINDER_NS (200 * NS_PER_MS)
#define STOP_PATIENCE_NS (3 * NS_PER_S)

/* Its files stay in the instance, and it reads none of the host's. */
static const char options[] = "sweep_interval 10\n"
			      "force_log_flush TRUE\n"
			      "fsync_high_avail_files FALSE\n"
			      "transaction_timeout 500\n"
			      "sminfo_polling_timeout 200\n"
			      "polling_retry_number 2\n"
			      "max_msg_fifo_timeout 0\n"
			      "console off\n"
			      "fdr10 0\n"
			      "prefix_routes_file /dev/null\n"
			      "per_module_logging_file /dev/null\n";

static bool
write_qos_policy(const struct manager *manager)
{
	struct path path = instance_path(manager->instance, POLICY_NAME);
	char text[128];

	return write_file(path.text, text,
			  snprintf(text, sizeof(text),
				   "qos-levels\nqos-level\nname: default\nsl: %u\nend-qos-level\n"
				   "end-qos-levels\n",
				   manager->path_sl));
}

bool
manager_find_program(struct path *program)
{
	char *folders, *rest;
	bool found = false;

	if (asprintf(&folders, "%s:/usr/sbin", getenv("PATH") ?: "") < 0)
		return false;
	for (char *folder = strtok_r(folders, ":", &rest); folder != NULL && !found;
	     folder = strtok_r(NULL, ":", &rest)) {
		snprintf(program->text, sizeof(program->text), "%s/opensm", folder);
		found = folder[0] == '/' && access(program->text, X_OK) == 0;
	}
	free(folders);
	return found;
}

static int
print_lids(char *text, const struct port *port, uint16_t lid, unsigned int lmc)
{
	if (lid == 0)
		return 0;
	return sprintf(text, "0x%016" PRIx64 " 0x%04x 0x%04x\n\n", port->guid, lid,
		       lid + (1U << lmc) - 1);
}

/* OpenSM takes LIDs from this file first, which is how an operator moves one. */
static bool
write_lids(struct manager *manager)
{
	char text[(MAX_ADAPTERS + MAX_SWITCHES) * sizeof("0x0123456789abcdef 0x0123 0x0123\n\n")];
	struct path path = instance_path(manager->instance, LIDS_NAME);
	const struct subnet *subnet = manager->topology->subnet;
	int used = 0;

	for (unsigned int i = 0; i < subnet->adapter_count; i++) {
		const struct hca *hca = &manager->topology->hcas[i];
		const struct port *port = &hca->adapter->port;

		used += print_lids(text + used, port, hca_next_lid(hca), manager->lmc);
	}
	for (unsigned int i = 0; i < subnet->switch_count; i++)
		used += print_lids(text + used, &subnet->switches[i].ports[0],
				   subnet->switches[i].ports[0].lid, 0);
	return write_file(path.text, text, used);
}

static _Noreturn void
become_opensm(const struct manager *manager, const char *program)
{
	const struct instance *instance = manager->instance;
	const struct hca *seat = manager->topology->managers[manager->seat];
	struct path folder = instance_path(instance, MANAGER_NAME);
	struct path config = instance_path(instance, OPTIONS_NAME);
	struct path policy = instance_path(instance, POLICY_NAME);
	struct path partitions = instance_path(instance, PARTITIONS_NAME);
	struct path log = instance_path(instance, MANAGER_LOG_NAME);
	char guid[NAME_SIZE], lmc[NAME_SIZE];
	sigset_t none;

	snprintf(guid, sizeof(guid), "0x%016" PRIx64, seat->adapter->port.guid);
	snprintf(lmc, sizeof(lmc), "%u", manager->lmc);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Until OpenSM has its own handler, a request to sweep would end it. */
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (instance_enter_node(instance, seat->node->config.name) &&
	    setenv(ENV_NO_SYSLOG, "1", 1) == 0 && setenv("OSM_TMP_DIR", folder.text, 1) == 0 &&
	    setenv("OSM_CACHE_DIR", folder.text, 1) == 0) {
		execl(program, "opensm", "-F", config.text, "-P", partitions.text, "-f", log.text,
		      "-Y", policy.text, "-g", guid, "-l", lmc,
		      manager->path_sl != 0 ? "--qos" : NULL, NULL);
		complain("cannot run %s: %s", program, strerror(errno));
	}
	_exit(EXIT_FAILURE);
}

const char *
manager_start(struct manager *manager)
{
	struct path program, config = instance_path(manager->instance, OPTIONS_NAME);
	pid_t pid;

	if (manager->pid != 0)
		return manager->kill_deadline != 0
			       ? "the subnet manager is still stopping; try again"
			       : NULL;
	if (!manager_find_program(&program))
		return OPENSM_MISSING;
	if (!write_file(config.text, options, strlen(options)) || !write_qos_policy(manager) ||
	    !write_lids(manager))
		return "cannot write OpenSM's files; is the file system full?";
	pid = fork();
	if (pid < 0)
		return "cannot start a process for OpenSM; check 'ulimit -u'";
	if (pid == 0)
		become_opensm(manager, program.text);
	manager->pid = pid;
	manager->sweep = SWEEP_WANTED;
	/* It sweeps as it starts, unasked. */
	manager->next_reminder = now_ns() + STOP_PATIENCE_NS;
	return NULL;
}

void
manager_stop(struct manager *manager, int signal)
{
	if (manager->pid == 0 || manager->kill_deadline != 0)
		return;
	manager->kill_deadline = now_ns() + (signal == SIGKILL ? 0 : STOP_PATIENCE_NS);
	manager->next_reminder = 0;
}

/* OpenSM ignores a switch that sends many traps, so it is told directly too. */
void
manager_request_sweep(struct manager *manager)
{
	manager->sweep = SWEEP_WANTED;
	manager->next_reminder = 0;
}

/* A full sweep begins with the SM asking its own node what it is. */
void
manager_observe(struct manager *manager, const struct hca *sender, const struct umad_hdr *mad)
{
	struct path log;
	struct stat status;

	if (manager->sweep != SWEEP_WANTED ||
	    sender != manager->topology->managers[manager->seat] ||
	    mad->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    be16toh(mad->attr_id) != UMAD_SM_ATTR_NODE_INFO ||
	    ((const struct umad_smp *)mad)->hop_cnt != 0)
		return;
	log = instance_path(manager->instance, MANAGER_LOG_NAME);
	manager->log_position = stat(log.text, &status) == 0 ? status.st_size : 0;
	manager->partitions_error[0] = '\0';
	manager->sweep = SWEEP_BEGUN;
}

static void
read_log_line(struct manager *manager, const char *line)
{
	const char *objection = strstr(line, "PARSE ERROR");

	if (objection != NULL && manager->partitions_error[0] == '\0')
		snprintf(manager->partitions_error, sizeof(manager->partitions_error), "%.*s",
			 (int)strcspn(objection, "\n"), objection);
	if (strstr(line, "SUBNET UP") != NULL)
		manager->sweep = SWEEP_DONE;
}

bool
manager_has_swept(struct manager *manager)
{
	struct path path = instance_path(manager->instance, MANAGER_LOG_NAME);
	FILE *log = manager->sweep == SWEEP_BEGUN ? fopen(path.text, "re") : NULL;
	char *line = NULL;
	size_t room = 0;
	ssize_t length;

	if (log != NULL) {
		fseeko(log, manager->log_position, SEEK_SET);
		while ((length = getline(&line, &room, log)) > 0 && line[length - 1] == '\n') {
			manager->log_position += length;
			read_log_line(manager, line);
		}
		free(line);
		fclose(log);
	}
	return manager->sweep == SWEEP_DONE;
}

uint64_t
manager_service(struct manager *manager)
{
	uint64_t now = now_ns();

	if (manager->pid != 0 && waitpid(manager->pid, NULL, WNOHANG) != 0) {
		manager->pid = 0;
		manager->kill_deadline = 0;
	}
	if (manager->pid == 0 || (manager->kill_deadline == 0 && manager->sweep != SWEEP_WANTED))
		return UINT64_MAX;
	if (now >= manager->next_reminder) {
		if (manager->kill_deadline == 0)
			kill(manager->pid, SIGHUP);
		else
			kill(manager->pid, now >= manager->kill_deadline ? SIGKILL : SIGTERM);
		manager->next_reminder = now + REMINDER_NS;
	}
	return manager->next_reminder;
}
