# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: the onesided command and the benchmark.

TOOL_SOURCES := $(wildcard tools/onesided/*.c tools/onesided/*/*.c)
BENCH_SOURCES := $(wildcard tools/bench/*.c)

user: $(if $(TOOL_SOURCES),$(B)/bin/onesided)

$(call objects,$(TOOL_SOURCES)): | $(B)/obj/libmnl.found

$(B)/obj/libmnl.found:
	@mkdir -p $(@D)
	@$(CC) $(ALL_CPPFLAGS) -E -include libmnl/libmnl.h -o $@ -xc /dev/null 2>/dev/null || { \
		echo "Cannot build the command: libmnl's headers are missing (Debian: libmnl-dev)." >&2; \
		exit 1; }

# With the library inside, so that the command can be copied to another host.
$(B)/bin/onesided: $(call objects,$(TOOL_SOURCES)) $(STATIC_LIB) \
		$(call remember,tool,$(TOOL_SOURCES))
	@mkdir -p $(@D)
	$(LINK) -lmnl -lm

$(B)/bench/compare: $(call objects,$(BENCH_SOURCES)) $(SHARED_LIB) \
		$(call remember,bench,$(BENCH_SOURCES))
	@mkdir -p $(@D)
	$(LINK) $(USE_SHARED_LIB) -libverbs -lrdmacm -lfabric -lm
