/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CHECK_PARTS_H
#define FWD_CHECK_PARTS_H

/* What the parts of the report share. */

#include "check/finding.h"
#include "eal_words.h"

struct check {
	const struct config *config;
	const struct eal_words *given;
	bool hugepages;
	unsigned int faults;
};

/* Prints a line of the report. `line` is the file's, or 0. */
void check_print(struct check *check, const char *subject, unsigned int line,
		 struct finding finding);
#define check_find(check, verdict, subject, line, ...) \
	check_print(check, subject, line, finding_of(verdict, __VA_ARGS__))

/* All that has been logged, by any thread. */
const char *check_log(void);

bool check_has_capability(int capability);

void check_memory(struct check *check);
void check_sockets(struct check *check, const char *socket_path);
void check_twins(struct check *check);

/* These need EAL. */
void check_ports(struct check *check);
void check_ipoib_port(struct check *check, const struct config_port *port);

#endif /* FWD_CHECK_PARTS_H */
