# SPDX-License-Identifier: BSD-3-Clause
# Reads `objdump -dl --no-show-raw-insn` of the driver, and checks the barriers on every path
# through each function. The variable `top` is the source tree, and `arch` is x86_64 or aarch64.
#
# An access to the adapter's memory is known by the text of its source line, so each copy that the
# compiler has inlined is checked. A load or store of the stack on such a line is not counted.

BEGIN {
	SOURCE["doorbell"] = "__atomic_store_n\\(.*(doorbell|DOORBELL)"
	SOURCE["queue record"] = "\\*[sr]q->record = rte_cpu_to_be"
	SOURCE["consumer record"] = "\\*cq->record = rte_cpu_to_be"
	SOURCE["arm record"] = "cq->record\\[.*\\] = "
	SOURCE["owner bit"] = "volatile.*->op_own"
	SOURCE["CQE field"] = "\\(cqe->(byte_cnt|wqe_counter|flags_rqpn|sop_drop_qpn)"
	RECORD = "(queue|arm) record"

	if (arch == "x86_64") {
		STORE = "^v?mov[a-z]* .*,[^,%]*\\([^)]*\\)$"
		STACK = "\\(%rsp"
		JUMP = "^j"
		NO_FALL_THROUGH = "^(jmp|ret|ud2)"
		LEAVES = "^(ret|call|jmp \\*)"
		WRITE_BARRIER = FLUSH = "^[sm]fence"
	} else {
		STORE = "^stl?u?r"
		LOAD = "^ld"
		STACK = "\\[sp"
		JUMP = "^(b|b\\.[a-z]+|[ct]bn?z) "
		NO_FALL_THROUGH = "^(b |br |ret|brk)"
		LEAVES = "^(ret|bl|br )"
		WRITE_BARRIER = "^(dmb|dsb) (oshst|osh|st|sy)$"
		READ_BARRIER = "^(dmb|dsb) (oshld|osh|ld|sy)$"
		# As mmio_flush_writes() in rdma-core. A dmb only orders.
		FLUSH = "^dsb (st|sy)$"
	}
}

function read_source(file,    path, line, number, kind) {
	path = top "/" file
	while ((getline line <path) > 0) {
		number++
		for (kind in SOURCE)
			if (line ~ SOURCE[kind])
				kind_of_line[file ":" number] = kind
	}
	close(path)
	is_read[file] = 1
}

/^[0-9a-f]+ <.*>:$/ {
	symbol = substr($2, 2, length($2) - 3)
	is_entry[count + 1] = symbol !~ /\.cold/
}

/^[^ ].*:[0-9]+( \(discriminator [0-9]+\))?$/ {
	place = match($0, /drivers\/net\/ipoib\/[^ ]*/) ? substr($0, RSTART, RLENGTH) : ""
	split(place, parts, ":")
	if (place != "" && !(parts[1] in is_read))
		read_source(parts[1])
}

/^ +[0-9a-f]+:\t/ {
	index_of[substr($1, 1, length($1) - 1)] = ++count
	$1 = ""
	sub(/^ (notrack |bnd |repz )?/, "")
	sub(/ (\/\/|# ).*/, "")
	text[count] = $0
	where[count] = symbol " (" place ")"
	kind = place in kind_of_line ? kind_of_line[place] : ""
	access = kind ~ /record|doorbell/ ? STORE : LOAD
	if (kind != "" && access != "" && $0 ~ access && $0 !~ STACK) {
		kind_of[count] = kind
		found[kind]++
	}
	if ($0 ~ JUMP && $NF ~ />$/)
		target[count] = $(NF - 1)
}

function link(from, to) {
	edges["after", from] = edges["after", from] " " to
	edges["before", to] = edges["before", to] " " from
}

function link_all(    i) {
	for (i = 1; i <= count; i++) {
		if (text[i] !~ NO_FALL_THROUGH && !is_entry[i + 1])
			link(i, i + 1)
		if (i in target)
			link(i, index_of[target[i]])
	}
}

# Follows every path from an instruction, "before" or "after" it, as far as a barrier. Returns
# what the paths met on their way: kinds of access, and "edge" for the function's start or end.
function met(start, direction, barrier,    queue, seen, head, tail, near, i, n, result) {
	queue[tail = 1] = start
	for (head = 1; head <= tail; head++) {
		i = queue[head]
		if (direction == "before" ? is_entry[i] : text[i] ~ LEAVES)
			result = result " edge"
		for (n = split(edges[direction, i], near, " "); n > 0; n--) {
			i = near[n]
			if (i in seen)
				continue
			seen[i] = 1
			if (text[i] ~ barrier) {
				is_used[i] = 1
				continue
			}
			result = result " " kind_of[i]
			queue[++tail] = i
		}
	}
	return result
}

function complain(subject, mistake) {
	print arch ": " subject ": " mistake
	failed = 1
}

function check_doorbell(i) {
	if (met(i, "before", WRITE_BARRIER) ~ RECORD "|edge")
		complain(where[i], "no barrier between the record and the doorbell")
	if (met(i, "before", "^$") !~ RECORD)
		complain(where[i], "no record is written before the doorbell")
	if (met(i, "after", FLUSH) ~ /doorbell|edge/)
		complain(where[i], "no barrier flushes the doorbell")
}

# x86 keeps these orders with no instruction.
function check_weak_order(i) {
	if (kind_of[i] == "queue record" && met(i, "before", WRITE_BARRIER) ~ RECORD "|edge")
		complain(where[i], "no barrier between the descriptors and the record")
	if (kind_of[i] == "consumer record" && met(i, "before", READ_BARRIER) ~ /CQE field|edge/)
		complain(where[i], "no barrier between reading CQEs and handing them back")
	if (kind_of[i] == "CQE field" && met(i, "before", READ_BARRIER) ~ /owner bit/)
		complain(where[i], "no barrier between a CQE's owner bit and its fields")
}

END {
	link_all()
	for (i = 1; i <= count; i++) {
		if (kind_of[i] == "doorbell")
			check_doorbell(i)
		else if (arch != "x86_64")
			check_weak_order(i)
	}
	# These two notice source that has changed so that the patterns above no longer find it.
	for (i = 1; i <= count; i++)
		if (text[i] ~ /^(sfence|dsb)/ && !(i in is_used))
			complain(where[i], "this barrier belongs to no doorbell that is known here")
	for (kind in SOURCE) {
		if (kind in found)
			print arch ": " kind ", in " found[kind] " places"
		else if (kind ~ /record|doorbell/ || LOAD != "")
			complain(kind, "found in no place; the driver needs debugging information")
	}
	exit failed
}
