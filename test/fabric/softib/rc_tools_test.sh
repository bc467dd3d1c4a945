#!/usr/bin/env bash
# SPDX-License-Identifier: BSD-3-Clause
# Unmodified rdma-core and perftest programs run over RC, between processes.
# shellcheck source=helpers.sh
. "$(dirname "${BASH_SOURCE[0]}")/helpers.sh"

# flowing NODE: waits until the node has received another thousand packets.
flowing() {
	local counter=.nodes.$1.traffic.rx_packets
	wait_for "traffic to $1" status "$counter > $(status "$counter") + 1000"
}

printf '[node n%d]\n' 1 2 3 >fabric.ini
printf '[node virtual]\ngrh = required\n' >>fabric.ini
softib up fabric.ini

step "ping-pongs that poll, sleep on events, use the newer calls, and need a GRH"
pair n1 n2 7001 ibv_rc_pingpong -n 200 -c
finish_pair 7001 '^200 iters in'
pair n1 n1 7002 ibv_rc_pingpong -n 200 -e -s 16
pair n2 n3 7003 ibv_rc_pingpong -n 200 -e -N -s 65524 -m 4096
pair n3 virtual 7004 ibv_rc_pingpong -n 200 -e -g 0
for port in 7002 7003 7004; do
	finish_pair "$port" '^200 iters in'
done

step "as many connections on an SRQ as ibv_srq_pingpong can make"
pair n1 n2 7005 ibv_srq_pingpong -q 255 -n 2550 -e
finish_pair 7005 '^2550 iters in'

step "ib_send_bw, on one connection and both ways on 256"
pair n2 n3 7006 ib_send_bw -F -n 2000 -s 65536
finish_pair 7006 '^ 65536 +2000 '
pair n2 n3 7007 ib_send_bw -F -n 40 -t 8 -s 8192 -b -q 256
finish_pair 7007 '^ 8192 +10240 '

step "tshark dissects every kind of packet"
softib capture rc.pcap
pair n1 n2 7008 ibv_rc_pingpong -n 10 -e -s 2501 -m 1024
finish_pair 7008 '^10 iters in'
pair n1 virtual 7009 ibv_rc_pingpong -n 10 -e -s 1000 -g 0
finish_pair 7009 '^10 iters in'
softib capture off
expect_equal "malformed packets" \
	"$(count_frames rc.pcap '_ws.malformed || _ws.expert.severity >= warning || !infiniband')" 0
kinds=$(tshark -r rc.pcap -Y '!infiniband.mad' -T fields -e infiniband.bth.opcode 2>tshark.log)
expect_equal "count and opcode of first, middle, last, only and ACK" \
	"$(sort -n <<<"$kinds" | uniq -c | xargs)" "20 0 20 1 20 2 20 4 80 17"

step "a port that requires a GRH makes no connection without one"
pair virtual n1 7010 ibv_rc_pingpong
logged server7010 'Failed to modify QP to RTR'

step "a stream outlasts a pulled cable, and ends with 'retry exceeded' when its peer is killed"
pair n2 n3 7011 ib_send_bw -F -n 100000000 -s 65536 -N -u 17
flowing n2
softib link n2 down
softib link n2 up
flowing n2
wait_for "the lost packets to be counted" status \
	'[.nodes[].drops | .port_inactive, .link_down, .wrong_lid] | add > 0'
kill_hard server7011
logged client7011 'Failed status 12'
wait_for "the clients to go" status '[.nodes[].clients[]] == []'
