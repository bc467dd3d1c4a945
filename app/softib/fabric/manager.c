/* SPDX-License-Identifier: BSD-3-Clause */
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

#include "opensm.h"

/* OpenSM misses a signal that comes just before it sleeps, so signals are repeated. */
#define REMINDER_NS (200 * NS_PER_MS)
#define STOP_PATIENCE_NS (3 * NS_IN_A_SECOND)

bool
manager_is_running(const struct manager *manager)
{
	return manager->processes[0].pid != 0 || manager->processes[1].pid != 0;
}

bool
manager_is_stopping(const struct manager *manager)
{
	return manager->processes[0].kill_deadline != 0 || manager->processes[1].kill_deadline != 0;
}

bool
manager_lacks_standby(const struct manager *manager)
{
	return manager->wants_standby && manager->processes[standby_seat(manager)].pid == 0;
}

static void
skip_old_log(struct manager *manager, unsigned int seat)
{
	struct path log = opensm_path(manager, seat, OPENSM_LOG);
	struct stat status;

	manager->processes[seat].log_position = stat(log.text, &status) == 0 ? status.st_size : 0;
}

/* A new master sweeps unasked. */
static void
await_first_sweep(struct manager *manager)
{
	manager->sweep = SWEEP_WANTED;
	manager->processes[manager->seat].next_reminder = now_ns() + STOP_PATIENCE_NS;
}

const char *
manager_start(struct manager *manager)
{
	struct sm_process *master = &manager->processes[manager->seat];

	if (manager_is_stopping(manager))
		return "the subnet manager is still stopping; try again";
	if (master->pid != 0)
		return NULL;
	await_first_sweep(manager);
	return opensm_launch(manager, manager->seat, &master->pid);
}

const char *
manager_start_standby(struct manager *manager)
{
	unsigned int seat = standby_seat(manager);

	if (!manager_lacks_standby(manager))
		return NULL;
	manager->standing_by = false;
	skip_old_log(manager, seat);
	return opensm_launch(manager, seat, &manager->processes[seat].pid);
}

const char *
manager_keep_groups(struct manager *manager, bool keep)
{
	manager->keeps_groups = keep;
	if (!opensm_write_options(manager, manager->seat))
		return "cannot write OpenSM's files; is the file system full?";
	manager_request_sweep(manager);
	return NULL;
}

static void
stop_process(struct sm_process *process, uint64_t patience)
{
	if (process->pid == 0 || process->kill_deadline != 0)
		return;
	process->kill_deadline = now_ns() + patience;
	process->next_reminder = 0;
}

void
manager_stop(struct manager *manager)
{
	stop_process(&manager->processes[standby_seat(manager)], 0);
	stop_process(&manager->processes[manager->seat], STOP_PATIENCE_NS);
}

/* Once the standby is master, it must read its new priority. */
static void
change_seat(struct manager *manager)
{
	manager->seat = standby_seat(manager);
	if (manager->processes[manager->seat].pid == 0)
		return;
	opensm_write_options(manager, manager->seat);
	await_first_sweep(manager);
}

void
manager_crash(struct manager *manager)
{
	stop_process(&manager->processes[manager->seat], 0);
	change_seat(manager);
}

/* OpenSM ignores a switch that sends many traps, so it is told directly too. */
void
manager_request_sweep(struct manager *manager)
{
	manager->sweep = SWEEP_WANTED;
	manager->processes[manager->seat].next_reminder = 0;
}

/* A full sweep begins with the SM asking its own node what it is. */
void
manager_observe(struct manager *manager, const struct hca *sender, const struct umad_hdr *mad)
{
	if (manager->sweep != SWEEP_WANTED ||
	    sender != manager->topology->managers[manager->seat] ||
	    mad->mgmt_class != UMAD_CLASS_SUBN_DIRECTED_ROUTE ||
	    be16toh(mad->attr_id) != UMAD_SM_ATTR_NODE_INFO ||
	    ((const struct umad_smp *)mad)->hop_cnt != 0)
		return;
	skip_old_log(manager, manager->seat);
	manager->partitions_error[0] = '\0';
	manager->sweep = SWEEP_BEGUN;
}

static void
read_master_line(struct manager *manager, const char *line)
{
	const char *objection = strstr(line, "PARSE ERROR");

	if (objection != NULL && manager->partitions_error[0] == '\0')
		snprintf(manager->partitions_error, sizeof(manager->partitions_error), "%.*s",
			 (int)strcspn(objection, "\n"), objection);
	if (strstr(line, "SUBNET UP") != NULL)
		manager->sweep = SWEEP_DONE;
}

static void
read_log(struct manager *manager, unsigned int seat)
{
	struct path path = opensm_path(manager, seat, OPENSM_LOG);
	off_t *position = &manager->processes[seat].log_position;
	FILE *log = fopen(path.text, "re");
	char *line = NULL;
	size_t room = 0;
	ssize_t length;

	if (log == NULL)
		return;
	fseeko(log, *position, SEEK_SET);
	while ((length = getline(&line, &room, log)) > 0 && line[length - 1] == '\n') {
		*position += length;
		if (seat == manager->seat)
			read_master_line(manager, line);
		else if (strstr(line, "Entering STANDBY state") != NULL)
			manager->standing_by = true;
	}
	free(line);
	fclose(log);
}

bool
manager_has_settled(struct manager *manager)
{
	bool has_standby = manager->processes[standby_seat(manager)].pid != 0;

	if (manager->sweep == SWEEP_BEGUN)
		read_log(manager, manager->seat);
	if (has_standby && !manager->standing_by)
		read_log(manager, standby_seat(manager));
	return manager->sweep == SWEEP_DONE && (!has_standby || manager->standing_by);
}

static void
reap(struct manager *manager, unsigned int seat)
{
	const struct sm_process *standby = &manager->processes[standby_seat(manager)];
	struct sm_process *process = &manager->processes[seat];

	if (process->pid == 0 || waitpid(process->pid, NULL, WNOHANG) == 0)
		return;
	process->pid = 0;
	process->kill_deadline = 0;
	if (seat == manager->seat && standby->pid != 0 && standby->kill_deadline == 0)
		change_seat(manager);
}

static uint64_t
remind(struct sm_process *process, bool to_sweep)
{
	uint64_t now = now_ns();

	if (process->pid == 0 || (process->kill_deadline == 0 && !to_sweep))
		return UINT64_MAX;
	if (now >= process->next_reminder) {
		if (process->kill_deadline == 0)
			kill(process->pid, SIGHUP);
		else
			kill(process->pid, now >= process->kill_deadline ? SIGKILL : SIGTERM);
		process->next_reminder = now + REMINDER_NS;
	}
	return process->next_reminder;
}

uint64_t
manager_service(struct manager *manager)
{
	uint64_t master_due, standby_due;

	for (unsigned int seat = 0; seat < MANAGER_NODES; seat++)
		reap(manager, seat);
	master_due = remind(&manager->processes[manager->seat], manager->sweep == SWEEP_WANTED);
	standby_due = remind(&manager->processes[standby_seat(manager)], false);
	return MIN(master_due, standby_due);
}
