/* SPDX-License-Identifier: BSD-3-Clause */
/* Puts a program on a node, by preloading the adapter library. */
#include <errno.h>
#include <libgen.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include <linux/filter.h>
#include <linux/seccomp.h>
#include <rdma/rdma_user_ioctl_cmds.h>

#include "common/channel.h"
#include "instance.h"

#define LIBRARY_NAME "libsoftib.so"

/* It is beside the program in a build tree, and in a folder of its own once installed. */
bool
find_library(struct path *library)
{
	const char *const places[] = {".", LIBRARY_FOLDER};
	char program[PATH_MAX], candidate[2 * PATH_MAX];
	const char *folder;

	if (realpath("/proc/self/exe", program) == NULL)
		return complain("cannot find the softib program: %s; is /proc mounted?",
				strerror(errno));
	folder = dirname(program);
	for (size_t i = 0; i < ARRAY_SIZE(places); i++) {
		snprintf(candidate, sizeof(candidate), "%s/%s/" LIBRARY_NAME,
			 places[i][0] == '/' ? "" : folder, places[i]);
		if (realpath(candidate, library->text) != NULL && access(library->text, R_OK) == 0)
			return true;
	}
	return complain("cannot read " LIBRARY_NAME
			" in %s or at %s; build or install softib again",
			folder, candidate);
}

static bool
prepend_once(const char *variable, const char *item)
{
	const char *old = getenv(variable) ?: "";
	char *joined;
	bool done;

	if (strstr(old, item) != NULL)
		return true;
	if (asprintf(&joined, "%s%s%s", item, old[0] != '\0' ? ":" : "", old) < 0)
		return false;
	done = setenv(variable, joined, 1) == 0;
	free(joined);
	return done;
}

static bool
preload(char *library)
{
	/* LD_PRELOAD is split at spaces too, but the search path is not. */
	if (strchr(library, ' ') == NULL)
		return prepend_once("LD_PRELOAD", library);
	return prepend_once("LD_PRELOAD", LIBRARY_NAME) &&
	       prepend_once("LD_LIBRARY_PATH", dirname(library));
}

/*
 * A static or set-user-ID program, or a child without LD_PRELOAD, gets past the library. But verbs
 * and umad both begin with an ioctl, and those that the library answers never reach the kernel.
 */
static bool
forbid_real_adapters(void)
{
	static struct sock_filter steps[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ioctl, 0, 4),
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, args[1])),
		BPF_STMT(BPF_ALU | BPF_AND | BPF_K, _IOC_TYPEMASK << _IOC_TYPESHIFT),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, RDMA_IOCTL_MAGIC << _IOC_TYPESHIFT, 0, 1),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
	};
	const struct sock_fprog filter = {ARRAY_SIZE(steps), steps};

	/* Without privilege, the kernel takes a filter only from a process that can gain none. */
	return prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0 ||
	       (prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0) == 0 &&
		prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &filter) == 0);
}

bool
instance_enter_node(const struct instance *instance, const char *node)
{
	struct path library, sysfs = instance_path(instance, NODES_NAME "/%s/sys", node);

	if (!find_library(&library))
		return false;
	/* The loader would only warn, and the program would then see the real adapters. */
	if (strpbrk(library.text, ":;$") != NULL)
		return complain("cannot preload %s; move it to a path without ':', ';' or '$'",
				library.text);
	if (!preload(library.text) || !prepend_once("ASAN_OPTIONS", "verify_asan_link_order=0") ||
	    setenv(ENV_DIRECTORY, instance->directory, 1) < 0 || setenv(ENV_NODE, node, 1) < 0 ||
	    setenv("SYSFS_PATH", sysfs.text, 1) < 0)
		return complain("cannot set the environment: %s", strerror(errno));
	if (access("/dev/infiniband", F_OK) == 0 && !forbid_real_adapters())
		return complain("cannot keep the program from this machine's real adapters: %s; "
				"softib needs a kernel with seccomp filters here",
				strerror(errno));
	return true;
}
