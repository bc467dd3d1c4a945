/* SPDX-License-Identifier: BSD-3-Clause */
/*
 * For tests and benchmarks that must decide when the emulated adapter works. The functions live
 * in the library that "softib exec" preloads, so a program finds them with dlsym(RTLD_DEFAULT).
 */
#ifndef SOFTIB_STEP_H
#define SOFTIB_STEP_H

/*
 * Runs every adapter of this process until it has nothing left to do. Returns the number of WQEs
 * and arriving packets that it handled. Any thread may call it.
 */
unsigned int softib_step(void);
/* The same for only the adapter whose port has this LID. */
unsigned int softib_step_port(unsigned int lid);

/*
 * Stops or starts the threads that otherwise run the adapters. Once stopped, they take no CPU.
 * With SOFTIB_ENGINE=manual in the environment, a process begins with them stopped.
 */
void softib_engine_pause(int paused);

/* What the mlx5 adapters of this process have done for sends since it began. */
struct softib_work {
	unsigned long wqe_bytes; /* in whole basic blocks, as an mlx5 adapter reads them */
	unsigned long doorbells; /* a QP's count as one between two passes of the engine */
	unsigned long send_completions;
};

struct softib_work softib_work_done(void);

#endif
