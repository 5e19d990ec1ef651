# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by selftests/Makefile: the parts that both forms of the chaos test share.

CHAOS := $(B)/selftests/chaos $(B)/selftests/chaos_full

$(CHAOS): $(call objects,$(wildcard selftests/chaos/*.c))
# The parts use the archive of support, so it must come after them.
$(CHAOS): private LINK = $(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^)
