/* SPDX-License-Identifier: BSD-3-Clause */

#ifndef FWD_CHECK_FINDING_H
#define FWD_CHECK_FINDING_H

#include <rte_common.h>

enum verdict {
	FINE,
	NOTE,
	FAULT,
};

/* What was found out about one thing. A fault's text has its cure. */
struct finding {
	enum verdict verdict;
	char text[768];
};

struct finding finding_of(enum verdict verdict, const char *format, ...) __rte_format_printf(2, 3);

/* Names a line of the file after the text, unless that names one or the line is 0. */
struct finding finding_at(struct finding finding, unsigned int line);

#endif /* FWD_CHECK_FINDING_H */
