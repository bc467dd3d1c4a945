/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "commands.h"

#define MAX_FILE_SIZE (1U << 20)
#define NO_BREAK_SPACE "\xc2\xa0"

#define DEFAULT_PARTITIONS(options) "Default=0x7fff, ipoib" options " : ALL=full;\n"

/*
 * OpenSM takes a carriage return, a no-break space or a byte order mark for part of a word. It then
 * refuses the file, or reads "full" as "limited", or all that follows a comment as part of it.
 */
static void
make_plain(char *text)
{
	const char *from = text + byte_order_mark_length(text);

	for (; *from != '\0'; from++) {
		if (strncmp(from, NO_BREAK_SPACE, strlen(NO_BREAK_SPACE)) == 0) {
			*text++ = ' ';
			from++;
		} else if (*from != '\r') {
			*text++ = *from;
		} else if (from[1] != '\n') {
			*text++ = '\n';
		}
	}
	*text = '\0';
}

/* Returns the text, to be freed, or NULL. */
static char *
read_partitions(const char *file_name)
{
	FILE *file = fopen(file_name, "re");
	char *text = file != NULL ? calloc(1, MAX_FILE_SIZE + 1) : NULL;
	size_t size = text != NULL ? fread(text, 1, MAX_FILE_SIZE, file) : 0;
	bool good = text != NULL && !ferror(file);

	if (!good)
		complain("cannot read %s: %s", file_name, strerror(errno));
	else if (size == MAX_FILE_SIZE || strlen(text) != size)
		good = complain(
			"%s is no partition file; expected less than 1 MiB of plain text, in UTF-8",
			file_name);
	if (file != NULL)
		fclose(file);
	if (good) {
		make_plain(text);
		return text;
	}
	free(text);
	return NULL;
}

static bool
write_partitions(const struct instance *instance, const char *text)
{
	struct path path = instance_path(instance, PARTITIONS_NAME);

	return write_file(path.text, text, strlen(text));
}

bool
partitions_install_default(const struct instance *instance, bool largest_mtu)
{
	return write_partitions(instance, largest_mtu ? DEFAULT_PARTITIONS(", mtu=5")
						      : DEFAULT_PARTITIONS(""));
}

bool
partitions_install(const struct instance *instance, const char *file_name)
{
	char *text = read_partitions(file_name);
	bool installed = text != NULL && write_partitions(instance, text);

	free(text);
	return installed;
}

bool
command_partitions(struct session *session, char **arguments)
{
	struct path current = instance_path(&session->instance, PARTITIONS_NAME);
	char *previous = read_partitions(current.text);
	bool applied = previous != NULL && partitions_install(&session->instance, arguments[0]) &&
		       session_sweep(session);

	if (applied && session_sm_is_running(session) &&
	    !session_check_partitions(session, arguments[0])) {
		applied = false;
		if (write_partitions(&session->instance, previous) && session_sweep(session))
			complain("the previous partitions are in force again");
	}
	free(previous);
	return applied;
}
