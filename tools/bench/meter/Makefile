# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: `make instructions`. See docs/reference/performance.md.

METER_SOURCES := $(wildcard tools/bench/meter/*.c)
# Later kernels run rxe in workqueues, where the meter does not look.
METER_KERNEL := 6.1

.PHONY: instructions
instructions:
	@$(RIG)/packages build guest
	@mkdir -p $(B)
	@flock $(B)/user.lock $(MAKE) -s $(B)/bench/instructions $(B)/bench/meter.ko
	@$(SCRIPT) $(RIG)/run --kernel $(METER_KERNEL) --icount --timeout 120 -- \
		$(B)/bench/instructions $(B)/bench/meter.ko $(or $(LINKS),verbs local)

$(B)/bench/instructions: $(call objects,$(METER_SOURCES)) $(SHARED_LIB)
	@mkdir -p $(@D)
	$(LINK) $(USE_SHARED_LIB)

# Built from a copy, since kbuild puts objects beside their sources.
$(B)/bench/meter.ko: $(wildcard $(RIG)/meter/*) $(RIG)/kernel
	+@set -e; kernel=$$($(RIG)/kernel $(METER_KERNEL)); \
	tmp=$$(mktemp -d); trap 'rm -r "$$tmp"' EXIT; \
	cp $(RIG)/meter/* "$$tmp"; \
	$(MAKE) -C "$$kernel/build" M="$$tmp" modules; \
	mkdir -p $(@D); \
	strip -g -o $@ "$$tmp/meter.ko"
