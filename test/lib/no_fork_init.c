/* SPDX-License-Identifier: BSD-3-Clause */

#include <infiniband/verbs.h>

/*
 * DPDK's mlx4 and mlx5 plugins call this as they load. libibverbs then reads /proc/PID/smaps for
 * each ring that it makes or frees, which would be most of the time of a program that makes
 * hundreds. Such a program links this file, with export_dynamic.
 */
int
ibv_fork_init(void)
{
	return 0;
}
