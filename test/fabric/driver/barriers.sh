# shellcheck shell=bash
# SPDX-License-Identifier: BSD-3-Clause
# No emulator can miss a barrier between the CPU and the adapter, so the object code is read.

# check_listing ARCHITECTURE [INSTRUCTION]: with an instruction, as if the driver lacked it.
check_listing() {
	sed "s/\t${2:-nop}$/\tnop/" driver.s |
		awk -v top="$TOP" -v arch="$1" -f "$TOP/test/fabric/driver/barriers.awk"
}

# check_barriers ARCHITECTURE BUILD_FOLDER: and shows that the check can fail.
check_barriers() {
	"$1-linux-gnu-objdump" -dl --no-show-raw-insn "$2/drivers/librte_net_ipoib.so" >driver.s
	check_listing "$1"
	if [ "$1" = x86_64 ]; then
		expect_failure "between the record and the doorbell" check_listing "$1" sfence
		expect_failure "no barrier flushes the doorbell" check_listing "$1" sfence
		return
	fi
	expect_failure "between the record and the doorbell" check_listing "$1" 'dmb\toshst'
	expect_failure "between the descriptors and the record" check_listing "$1" 'dmb\toshst'
	expect_failure "between a CQE's owner bit and its fields" check_listing "$1" 'dmb\toshld'
	expect_failure "between reading CQEs and handing them back" check_listing "$1" 'dmb\toshld'
	expect_failure "no barrier flushes the doorbell" check_listing "$1" 'dsb\tst'
}
