/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <inttypes.h>
#include <libgen.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <unistd.h>

#include "opensm.h"

#define OPTIONS_NAME "opensm.conf"
#define POLICY_NAME "qos-policy.conf"
#define GROUPS_NAME "opensm-sa.dump"
#define LIDS_NAME "guid2lid"

/* The master's is higher, or it would hand the subnet to a standby with a lower GUID. */
#define MASTER_PRIORITY 1
#define STANDBY_PRIORITY 0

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

/* Two that run at once need a folder each. */
struct path
opensm_path(const struct manager *manager, unsigned int seat, const char *name)
{
	return instance_path(manager->instance, MANAGER_NAME "/%s%s",
			     manager->wants_standby && seat != 0 ? "sm2/" : "", name);
}

bool
opensm_write_options(const struct manager *manager, unsigned int seat)
{
	struct path path = opensm_path(manager, seat, OPTIONS_NAME);
	struct path groups = opensm_path(manager, seat, GROUPS_NAME);
	bool master = seat == manager->seat, keep = master && manager->keeps_groups;
	char text[sizeof(options) + 2 * sizeof(groups)];
	int used = snprintf(text, sizeof(text),
			    "%ssm_sl %u\nsm_priority %d\nsa_db_dump %s\nno_clients_rereg %s\n",
			    options, manager->sm_sl,
			    master && manager->wants_standby ? MASTER_PRIORITY : STANDBY_PRIORITY,
			    keep ? "TRUE" : "FALSE", keep ? "TRUE" : "FALSE");

	if (keep && access(groups.text, F_OK) == 0)
		used += snprintf(text + used, sizeof(text) - used, "sa_db_file %s\n", groups.text);
	return write_file(path.text, text, used);
}

static bool
write_qos_policy(const struct manager *manager, unsigned int seat)
{
	struct path path = opensm_path(manager, seat, POLICY_NAME);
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
	struct path library;
	char *folders, *rest;
	bool found = false;

	/* softib's package keeps a copy beside the library, where it starts no service. */
	if (!find_library(&library) ||
	    asprintf(&folders, "%s:%s:/usr/sbin", getenv("PATH") ?: "", dirname(library.text)) < 0)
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
write_lids(const struct manager *manager, unsigned int seat)
{
	char text[(MAX_ADAPTERS + MAX_SWITCHES) * sizeof("0x0123456789abcdef 0x0123 0x0123\n\n")];
	struct path path = opensm_path(manager, seat, LIDS_NAME);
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
become_opensm(const struct manager *manager, unsigned int seat, const char *program)
{
	const struct instance *instance = manager->instance;
	const struct hca *hca = manager->topology->managers[seat];
	struct path folder = opensm_path(manager, seat, ".");
	struct path config = opensm_path(manager, seat, OPTIONS_NAME);
	struct path policy = opensm_path(manager, seat, POLICY_NAME);
	struct path partitions = instance_path(instance, PARTITIONS_NAME);
	struct path log = opensm_path(manager, seat, OPENSM_LOG);
	char guid[NAME_SIZE], lmc[NAME_SIZE];
	sigset_t none;

	snprintf(guid, sizeof(guid), "0x%016" PRIx64, hca->adapter->port.guid);
	snprintf(lmc, sizeof(lmc), "%u", manager->lmc);
	prctl(PR_SET_PDEATHSIG, SIGKILL);
	/* Until OpenSM has its own handler, a request to sweep would end it. */
	signal(SIGHUP, SIG_IGN);
	sigemptyset(&none);
	sigprocmask(SIG_SETMASK, &none, NULL);
	if (instance_enter_node(instance, hca->node->config.name) &&
	    setenv(ENV_NO_SYSLOG, "1", 1) == 0 && setenv("OSM_TMP_DIR", folder.text, 1) == 0 &&
	    setenv("OSM_CACHE_DIR", folder.text, 1) == 0) {
		/* A partition's SL counts only with QoS on, and with no policy to overrule it. */
		execl(program, "opensm", "-F", config.text, "-P", partitions.text, "-f", log.text,
		      "-g", guid, "-l", lmc, "--qos", manager->path_sl != 0 ? "-Y" : NULL,
		      policy.text, NULL);
		complain("cannot run %s: %s", program, strerror(errno));
	}
	_exit(EXIT_FAILURE);
}

const char *
opensm_launch(const struct manager *manager, unsigned int seat, pid_t *pid)
{
	struct path program, groups = opensm_path(manager, seat, GROUPS_NAME);
	pid_t child;

	if (!manager_find_program(&program))
		return OPENSM_MISSING;
	if (!manager->keeps_groups)
		unlink(groups.text);
	if (!opensm_write_options(manager, seat) || !write_qos_policy(manager, seat) ||
	    !write_lids(manager, seat))
		return "cannot write OpenSM's files; is the file system full?";
	child = fork();
	if (child < 0)
		return "cannot start a process for OpenSM; check 'ulimit -u'";
	if (child == 0)
		become_opensm(manager, seat, program.text);
	*pid = child;
	return NULL;
}
