# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: the benchmark's MPI program.

$(B)/obj/tools/bench/mpi/%.o: ALL_CPPFLAGS += $(patsubst -I%,-isystem %,$(shell pkg-config --cflags ompi-c))

$(B)/bench/rank: $(call objects,$(addprefix tools/bench/,mpi/rank.c end.c message.c player.c rendezvous.c))
	@mkdir -p $(@D)
	$(LINK) $(shell pkg-config --libs ompi-c)
