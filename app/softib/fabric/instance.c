/* SPDX-License-Identifier: BSD-3-Clause */
#include <errno.h>
#include <fcntl.h>
#include <ftw.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

#include "common/channel.h"
#include "instance.h"

#define MAX_TREE_DEPTH 16

/* The directory may hold other things. These, and the lock, are all that softib ever removes. */
static const char *const own_entries[] = {SOCKET_NAME, NODES_NAME, MANAGER_NAME, FABRIC_LOG_NAME};

bool
complain(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	fputs("softib: ", stderr);
	vfprintf(stderr, format, arguments);
	fputc('\n', stderr);
	va_end(arguments);
	return false;
}

struct path
instance_path(const struct instance *instance, const char *format, ...)
{
	struct path path;
	int used = snprintf(path.text, sizeof(path.text), "%s/", instance->directory);
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(path.text + used, sizeof(path.text) - used, format, arguments);
	va_end(arguments);
	return path;
}

/* The default may be in /tmp, where another user could have made it first. */
static bool
is_private(const char *directory)
{
	struct stat status;

	if (lstat(directory, &status) < 0 ||
	    (S_ISDIR(status.st_mode) && status.st_uid == geteuid() && (status.st_mode & 077) == 0))
		return true;
	return complain("%s is not a private directory of yours; set " ENV_DIRECTORY " to one",
			directory);
}

bool
instance_locate(struct instance *instance)
{
	const char *chosen = getenv(ENV_DIRECTORY) ?: "",
		   *runtime = getenv("XDG_RUNTIME_DIR") ?: "";
	const int room = sizeof(instance->directory);
	char here[PATH_MAX];
	int length;

	*instance = (struct instance){.lock_fd = -1};
	if (chosen[0] == '/')
		length = snprintf(instance->directory, room, "%s", chosen);
	else if (chosen[0] != '\0' && getcwd(here, sizeof(here)) == NULL)
		return complain("cannot find the current directory; make " ENV_DIRECTORY
				" absolute");
	else if (chosen[0] != '\0')
		length = snprintf(instance->directory, room, "%s/%s", here, chosen);
	else if (runtime[0] == '/')
		length = snprintf(instance->directory, room, "%s/softib", runtime);
	else
		length = snprintf(instance->directory, room, "/tmp/softib-%u", geteuid());
	if (length >= room)
		return complain(
			"the fabric's directory has a path of %d characters; set " ENV_DIRECTORY
			" to one of at most %d",
			length, MAX_DIRECTORY_LENGTH);
	return chosen[0] != '\0' || is_private(instance->directory);
}

static int
remove_entry(const char *path, const struct stat *status __attribute__((unused)),
	     int type __attribute__((unused)), struct FTW *place __attribute__((unused)))
{
	remove(path);
	return 0;
}

void
remove_tree(const char *path)
{
	nftw(path, remove_entry, MAX_TREE_DEPTH, FTW_DEPTH | FTW_PHYS | FTW_MOUNT);
}

static void
remove_own_entries(const struct instance *instance)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_entries); i++) {
		struct path path = instance_path(instance, "%s", own_entries[i]);

		remove_tree(path.text);
	}
}

/* Without the lock file, entries with softib's names are somebody else's. */
static bool
holds_nothing_foreign(const struct instance *instance)
{
	for (size_t i = 0; i < ARRAY_SIZE(own_entries); i++) {
		struct path path = instance_path(instance, "%s", own_entries[i]);
		struct stat status;

		if (lstat(path.text, &status) == 0)
			return complain("%s exists and is not softib's; set " ENV_DIRECTORY
					" to an empty directory",
					path.text);
	}
	return true;
}

bool
instance_claim(struct instance *instance)
{
	struct path lock = instance_path(instance, LOCK_NAME);

	instance->created = mkdir(instance->directory, 0700) == 0;
	if (access(lock.text, F_OK) < 0 && !holds_nothing_foreign(instance))
		return false;
	instance->lock_fd = open(lock.text, O_RDWR | O_CREAT | O_CLOEXEC | O_NOFOLLOW, 0600);
	if (instance->lock_fd < 0)
		return complain("cannot use %s: %s; set " ENV_DIRECTORY
				" to a directory that you can write",
				instance->directory, strerror(errno));
	if (flock(instance->lock_fd, LOCK_EX | LOCK_NB) < 0)
		return complain("a fabric is already up in %s; run 'softib down', or set "
				"another " ENV_DIRECTORY,
				instance->directory);
	remove_own_entries(instance);
	return true;
}

void
instance_remove(struct instance *instance)
{
	struct path lock = instance_path(instance, LOCK_NAME);

	remove_own_entries(instance);
	unlink(lock.text);
	if (instance->created)
		rmdir(instance->directory);
	close(instance->lock_fd);
}

bool
make_parent_folders(const char *path)
{
	struct path folder;

	snprintf(folder.text, sizeof(folder.text), "%s", path);
	for (char *slash = strchr(folder.text + 1, '/'); slash != NULL;
	     slash = strchr(slash + 1, '/')) {
		*slash = '\0';
		if (mkdir(folder.text, 0777) < 0 && errno != EEXIST)
			return false;
		*slash = '/';
	}
	return true;
}

bool
write_file(const char *path, const void *content, size_t size)
{
	const int flags = O_WRONLY | O_CREAT | O_TRUNC | O_CLOEXEC;
	char draft[PATH_MAX + sizeof("~")];
	bool written;
	int fd;

	/* libibumad skips names that are not all digits, so it never takes a draft for a P_Key. */
	snprintf(draft, sizeof(draft), "%s~", path);
	fd = open(draft, flags, 0666);
	if (fd < 0 && errno == ENOENT && make_parent_folders(path))
		fd = open(draft, flags, 0666);
	written = fd >= 0 && write(fd, content, size) == (ssize_t)size && rename(draft, path) == 0;
	if (!written)
		complain("cannot write %s: %s", path, strerror(errno));
	if (fd >= 0)
		close(fd);
	return written;
}
