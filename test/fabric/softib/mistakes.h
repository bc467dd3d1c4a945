/* SPDX-License-Identifier: BSD-3-Clause */
/* Programs that break one of softib's rules on purpose. */
#ifndef MISTAKES_H
#define MISTAKES_H

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "rig.h"

struct mistake {
	const char *name;
	const char *rule; /* that should catch it, or NULL */
	void (*make)(void);
};

/*
 * With no name, lists each mistake and its rule. Otherwise opens the rig, has `prepare` write a
 * correct send, and makes that mistake. Returns the program's exit status.
 */
static inline int
make_mistake(const char *name, const struct mistake *mistakes, size_t count, struct rig *rig,
	     void (*prepare)(void))
{
	for (size_t i = 0; i < count; i++) {
		if (name == NULL && mistakes[i].rule != NULL)
			printf("%s %s\n", mistakes[i].name, mistakes[i].rule);
		if (name == NULL || strcmp(name, mistakes[i].name) != 0)
			continue;
		rig_pause(true);
		rig_open(rig);
		rig_start_qp(rig->qp, 0);
		prepare();
		mistakes[i].make();
		return EXIT_SUCCESS;
	}
	return name == NULL ? EXIT_SUCCESS : EXIT_FAILURE;
}

#endif
