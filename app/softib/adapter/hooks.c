/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * The libc functions through which rdma-core reaches the kernel. Every path that leads to an RDMA
 * device is moved into the node's tree, so real adapters are out of sight whatever else fails.
 */
#include <dirent.h>
#include <dlfcn.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <syslog.h>
#include <unistd.h>

#include <linux/netlink.h>

#include "files.h"

_Static_assert(sizeof(long) == 8, "the *64 functions are taken to equal the plain ones");

#define DEVICE_FOLDER "/dev/infiniband"
#define VERBS_FOLDER "/sys/class/infiniband_verbs"
#define SYSFS_FOLDERS "/sys/class/infiniband" /* and _verbs, _mad and so on */

/* libc's headers rename and wrap some of these functions, so the symbols are named directly. */
#define HOOK(type, name, parameters)                                                       \
	__attribute__((visibility("default"))) type hook_##name parameters __asm__(#name); \
	static void *_Atomic next_##name;                                                  \
	type hook_##name parameters

#define ALIAS(name, other)                    \
	__attribute__((visibility("default"), \
		       alias(#name))) __typeof__(hook_##name) hook_##other __asm__(#other)

#define NEXT(name) ((__typeof__(&hook_##name))find_next(&next_##name, #name))

/* A hook that only moves the parameter called "path". */
/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments bring their own */
#define PATH_HOOK(type, name, parameters, arguments) \
	HOOK(type, name, parameters)                 \
	{                                            \
		char moved[MOVED_SIZE];              \
                                                     \
		path = move_path(path, moved);       \
		return NEXT(name) arguments;         \
	}
/* NOLINTEND(bugprone-macro-parentheses) */

/* A path that fills this is too long for the kernel, so cutting it cannot name another file. */
#define MOVED_SIZE (PATH_MAX + 1)

static void *
find_next(void *_Atomic *next, const char *name)
{
	if (*next == NULL)
		*next = dlsym(RTLD_NEXT, name);
	return *next;
}

static bool
starts_with(const char *text, const char *prefix)
{
	return text != NULL && strncmp(text, prefix, strlen(prefix)) == 0;
}

/* OpenSM can be without a QoS policy only if its default file is missing. */
static bool
is_hosts_qos_policy(const char *path)
{
	return starts_with(path, "/etc/") && strcmp(basename(path), "qos-policy.conf") == 0;
}

static const char *
move_path(const char *path, char *moved)
{
	if (!starts_with(path, DEVICE_FOLDER) && !starts_with(path, SYSFS_FOLDERS) &&
	    !is_hosts_qos_policy(path))
		return path;
	snprintf(moved, MOVED_SIZE, "%s%s", node_root(), path);
	return moved;
}

static ssize_t
with_errno(ssize_t result)
{
	if (result >= 0)
		return result;
	errno = -result;
	return -1;
}

static bool
is_device(const char *path, const char *prefix, unsigned int *number)
{
	if (!starts_with(path, prefix))
		return false;
	*number = strtoul(path + strlen(prefix), NULL, 10);
	return true;
}

HOOK(int, openat, (int folder, const char *path, int flags, ...))
{
	char moved[MOVED_SIZE];
	const char *actual = move_path(path, moved);
	unsigned int number;
	mode_t mode = 0;
	va_list rest;

	if (starts_with(path, DEVICE_FOLDER "/") && access(actual, F_OK) < 0)
		return -1;
	if (is_device(path, DEVICE_FOLDER "/uverbs", &number))
		return with_errno(verbs_open(number));
	if (is_device(path, DEVICE_FOLDER "/umad", &number))
		return with_errno(umad_open(number, flags));
	if (is_device(path, DEVICE_FOLDER "/issm", &number))
		return with_errno(issm_open(number));

	va_start(rest, flags);
	if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(rest, mode_t);
	va_end(rest);
	return NEXT(openat)(folder, actual, flags, mode);
}

ALIAS(openat, openat64);

HOOK(int, open, (const char *path, int flags, ...))
{
	mode_t mode = 0;
	va_list rest;

	va_start(rest, flags);
	if ((flags & O_CREAT) != 0 || (flags & O_TMPFILE) == O_TMPFILE)
		mode = va_arg(rest, mode_t);
	va_end(rest);
	if (starts_with(path, DEVICE_FOLDER) || starts_with(path, SYSFS_FOLDERS))
		return hook_openat(AT_FDCWD, path, flags, mode);
	return NEXT(open)(path, flags, mode);
}

ALIAS(open, open64);

HOOK(int, __open_2, (const char *path, int flags))
{
	return starts_with(path, "/") ? hook_open(path, flags, 0) : NEXT(__open_2)(path, flags);
}

ALIAS(__open_2, __open64_2);

/* clang-format off */
PATH_HOOK(FILE *, fopen, (const char *path, const char *mode), (path, mode))
PATH_HOOK(int, scandir, (const char *path, struct dirent ***list, void *filter, void *compare),
	  (path, list, filter, compare))
PATH_HOOK(int, access, (const char *path, int mode), (path, mode))
PATH_HOOK(int, stat, (const char *path, void *status), (path, status))
PATH_HOOK(int, lstat, (const char *path, void *status), (path, status))
PATH_HOOK(int, statx, (int folder, const char *path, int flags, unsigned int mask, void *status),
	  (folder, path, flags, mask, status))
PATH_HOOK(ssize_t, readlink, (const char *path, char *target, size_t size), (path, target, size))
ALIAS(fopen, fopen64);
ALIAS(scandir, scandir64);
ALIAS(stat, stat64);
ALIAS(lstat, lstat64);
/* clang-format on */

/*
 * libibverbs lists devices as it reads this folder. Netlink would give them in the order of their
 * numbers, and a file system has no order to rely on, so the entries are sorted.
 */
static _Thread_local struct {
	DIR *folder;
	struct dirent latest;
} sorted;

HOOK(DIR *, opendir, (const char *path))
{
	char moved[MOVED_SIZE];
	DIR *folder;

	path = move_path(path, moved);
	folder = NEXT(opendir)(path);
	if (folder != NULL && starts_with(path, node_root()) &&
	    strcmp(path + strlen(node_root()), VERBS_FOLDER) == 0) {
		sorted.folder = folder;
		sorted.latest.d_name[0] = '\0';
	}
	return folder;
}

HOOK(struct dirent *, readdir, (DIR * folder))
{
	struct dirent *entry, next = {0};

	if (folder != sorted.folder)
		return NEXT(readdir)(folder);
	rewinddir(folder);
	while ((entry = NEXT(readdir)(folder)) != NULL) {
		if (strverscmp(entry->d_name, sorted.latest.d_name) > 0 &&
		    (next.d_reclen == 0 || strverscmp(entry->d_name, next.d_name) < 0))
			memcpy(&next, entry, MIN(entry->d_reclen, sizeof(next)));
	}
	return next.d_reclen != 0 ? memcpy(&sorted.latest, &next, sizeof(next)) : NULL;
}

ALIAS(readdir, readdir64);

HOOK(int, closedir, (DIR * folder))
{
	if (folder == sorted.folder)
		sorted.folder = NULL;
	return NEXT(closedir)(folder);
}

/* libibverbs asks netlink for devices first, and reads sysfs only if it cannot. */
HOOK(int, socket, (int domain, int type, int protocol))
{
	if (domain == AF_NETLINK && protocol == NETLINK_RDMA)
		return with_errno(-EPROTONOSUPPORT);
	return NEXT(socket)(domain, type, protocol);
}

/* A system call is never cancelled half done, so its stand-in must not be either. */
#define UNCANCELLED(call)                                                      \
	({                                                                     \
		int cancel_state;                                              \
		ssize_t outcome;                                               \
                                                                               \
		pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &cancel_state); \
		outcome = (call);                                              \
		pthread_setcancelstate(cancel_state, NULL);                    \
		with_errno(outcome);                                           \
	})

HOOK(int, ioctl, (int fd, unsigned long request, ...))
{
	struct file *file = file_find(fd);
	void *argument;
	va_list rest;

	va_start(rest, request);
	argument = va_arg(rest, void *);
	va_end(rest);
	if (file == NULL || file->operations->ioctl == NULL)
		return NEXT(ioctl)(fd, request, argument);
	return UNCANCELLED(file->operations->ioctl(file, request, argument));
}

HOOK(ssize_t, read, (int fd, void *buffer, size_t size))
{
	struct file *file = file_find(fd);

	if (file == NULL || file->operations->read == NULL)
		return NEXT(read)(fd, buffer, size);
	return with_errno(file->operations->read(file, buffer, size));
}

HOOK(ssize_t, __read_chk, (int fd, void *buffer, size_t size, size_t room))
{
	if (file_find(fd) == NULL || size > room)
		return NEXT(__read_chk)(fd, buffer, size, room);
	return hook_read(fd, buffer, size);
}

HOOK(ssize_t, write, (int fd, const void *buffer, size_t size))
{
	struct file *file = file_find(fd);

	if (file == NULL || file->operations->write == NULL)
		return NEXT(write)(fd, buffer, size);
	return UNCANCELLED(file->operations->write(file, buffer, size));
}

HOOK(void *, mmap, (void *address, size_t length, int protection, int flags, int fd, off_t offset))
{
	struct file *file = (flags & MAP_ANONYMOUS) != 0 ? NULL : file_find(fd);

	if (file != NULL && file->operations->backing != NULL) {
		fd = with_errno(file->operations->backing(file, offset, length));
		if (fd < 0)
			return MAP_FAILED;
	}
	return NEXT(mmap)(address, length, protection, flags, fd, offset);
}

ALIAS(mmap, mmap64);

HOOK(int, close, (int fd))
{
	struct file *file = file_remove(fd);

	if (file != NULL)
		UNCANCELLED((file->operations->release(file), 0));
	return NEXT(close)(fd);
}

/* OpenSM always reports to syslog, where an emulated subnet would alarm a host's operators. */
static PRINTF_LIKE(2, 0) void log_unless_muted(int priority, const char *format, va_list arguments)
{
	if (getenv(ENV_NO_SYSLOG) == NULL)
		vsyslog(priority, format, arguments);
}

__attribute__((visibility("default")))
PRINTF_LIKE(2, 3) void hook_syslog(int priority, const char *format, ...) __asm__("syslog");
__attribute__((visibility("default")))
PRINTF_LIKE(3, 4) void hook_syslog_chk(int priority, int level, const char *format,
				       ...) __asm__("__syslog_chk");

void
hook_syslog(int priority, const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_unless_muted(priority, format, arguments);
	va_end(arguments);
}

void
hook_syslog_chk(int priority, int level __attribute__((unused)), const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	log_unless_muted(priority, format, arguments);
	va_end(arguments);
}

/* dlsym() is unsafe in a signal handler, where these three may be called first. */
static __attribute__((constructor)) void
prepare_hooks(void)
{
	(void)NEXT(read);
	(void)NEXT(write);
	(void)NEXT(close);
	node_root();
}
