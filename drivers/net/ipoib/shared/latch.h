/* SPDX-License-Identifier: BSD-3-Clause */

/*
 * A value of several words, with one writer and any number of readers. The writer fills the copy
 * that is not in use and then switches. So, unlike with a sequence lock, readers get on even while
 * the writer is preempted.
 */

#ifndef IPOIB_LATCH_H
#define IPOIB_LATCH_H

#include <stdint.h>
#include <string.h>

#include <rte_common.h>

#define IPOIB_WORDS(type) ((sizeof(type) + sizeof(uint64_t) - 1) / sizeof(uint64_t))

#define IPOIB_LATCH(type)                               \
	struct {                                        \
		uint64_t version;                       \
		uint64_t copies[2 * IPOIB_WORDS(type)]; \
	}

#define IPOIB_LATCH_WRITE(latch, value)                                                            \
	ipoib_latch_write(&(latch)->version, (latch)->copies, RTE_DIM((latch)->copies) / 2, value, \
			  sizeof(*(value)))
#define IPOIB_LATCH_READ(latch, value)                                                            \
	ipoib_latch_read(&(latch)->version, (latch)->copies, RTE_DIM((latch)->copies) / 2, value, \
			 sizeof(*(value)))

/* Copies that may overlap with the other side's. The caller finds out afterwards if one did. */
static inline void
ipoib_words_store(uint64_t *words, const void *value, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(*words), words++) {
		uint64_t word = 0;

		memcpy(&word, (const char *)value + done, RTE_MIN(sizeof(word), size - done));
		/* Release: whatever marked the old value as gone comes before this word. */
		__atomic_store_n(words, word, __ATOMIC_RELEASE);
	}
}

static inline void
ipoib_words_load(const uint64_t *words, void *value, size_t size)
{
	for (size_t done = 0; done < size; done += sizeof(*words), words++) {
		/* Acquire: this word is read before the caller checks that it was current. */
		uint64_t word = __atomic_load_n(words, __ATOMIC_ACQUIRE);

		memcpy((char *)value + done, &word, RTE_MIN(sizeof(word), size - done));
	}
}

static inline void
ipoib_latch_write(uint64_t *version, uint64_t *copies, size_t stride, const void *value,
		  size_t size)
{
	uint64_t next = *version + 1;

	ipoib_words_store(copies + (next & 1) * stride, value, size);
	/* Release: the copy is written before the version that selects it. */
	__atomic_store_n(version, next, __ATOMIC_RELEASE);
}

static inline void
ipoib_latch_read(const uint64_t *version, const uint64_t *copies, size_t stride, void *value,
		 size_t size)
{
	uint64_t seen;

	do {
		/* Acquire: the version is read before the copy that it selects. */
		seen = __atomic_load_n(version, __ATOMIC_ACQUIRE);
		ipoib_words_load(copies + (seen & 1) * stride, value, size);
	} while (__atomic_load_n(version, __ATOMIC_RELAXED) != seen);
}

#endif /* IPOIB_LATCH_H */
