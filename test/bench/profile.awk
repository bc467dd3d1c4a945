# SPDX-License-Identifier: BSD-3-Clause
# Reads callgrind's dumps, which are labelled "case NAME PACKETS", and prints lines of
# "NAME INSTRUCTIONS FUNCTION (FILE)", per packet. Of a case's several dumps it takes the cheapest,
# because at callgrind's pace a router's timers fire far too often, and more so on a busy machine.

/^part:/ { dump++ }
/^desc: Trigger: Client Request: case / {
	name[dump] = $6
	packets[dump] = $7
}
/^ob=/ { is_ours = /librte_net_bench/ }
/^f[lie]=/ {
	file = $0
	sub(/^.*[=\/]/, "", file)
}
/^fn=/ { function_name = substr($0, 4) }
# The next line is the cost of the call, which the callee's own lines hold too.
/^calls=/ { getline; next }
/^[0-9]/ && !is_ours {
	cost[dump, function_name " (" file ")"] += $2
	total[dump] += $2
}

END {
	for (i = 1; i <= dump; i++) {
		if (name[i] != "" && (!(name[i] in cheapest) || total[i] < total[cheapest[name[i]]]))
			cheapest[name[i]] = i
	}
	for (i = 1; i <= dump; i++) {
		if (name[i] == "" || cheapest[name[i]] != i)
			continue
		for (key in cost) {
			split(key, parts, SUBSEP)
			if (parts[1] == i)
				printf "%s %.6f %s\n", name[i], cost[key] / packets[i], parts[2]
		}
	}
}
