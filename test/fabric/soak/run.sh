# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause

# run_soak PROGRAM SECONDS SEED: on a fabric of its own, so that several can run side by side.
run_soak() {
	mkdir "$LAB/$1"
	cd "$LAB/$1" || return
	export SOFTIB_DIR=$PWD/softib
	printf 'Default=0x7fff : ALL=full;\nsoak=0x0123, ipoib : ALL=full;\n' >partitions.conf
	softib up "$TOP/test/fabric/soak/fabric.ini" --partitions partitions.conf
	# glibc counts the free blocks in its threads' caches as in use.
	GLIBC_TUNABLES=glibc.malloc.tcache_count=0 softib exec n0 "$BUILD/test/fabric/soak/$1" "$2" "$3"
	expect_no_violations
	softib down
}
