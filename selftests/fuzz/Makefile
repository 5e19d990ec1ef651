# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by selftests/Makefile: the module's protocol, built for libFuzzer. It needs clang.

FUZZ_DIR := $(B)/fuzz
# stand_ins.c replaces what is left out.
FUZZ_MODULE := $(addprefix kmod/,base/span.c base/tree.c mem/key.c mem/user_buf.c abi/protos.c \
	cm/admit.c cm/attempt.c cm/cm.c cm/dial.c) $(wildcard kmod/proto/*/*.c) \
	$(filter-out $(addprefix %/,context.c mm_work.c revoke.c stale.c wait.c),$(wildcard kmod/core/*.c))
FUZZ_WORLD := $(filter-out %/seeds.c,$(wildcard selftests/fuzz/*.c))
# From the kernel's source, which KSOURCE may name.
FUZZ_BORROWED := hash.h list.h poison.h rbtree.h rbtree_augmented.h rbtree_types.h sizes.h
FUZZ_HEADERS := $(FUZZ_DIR)/include/.made

FUZZ_CC := clang -std=gnu11 -g -O1 -fno-strict-aliasing -fwrapv -fno-delete-null-pointer-checks
FUZZ_CPPFLAGS := -D_GNU_SOURCE -isystem $(FUZZ_DIR)/include -Iuapi -iquote kmod -iquote selftests \
	-include selftests/fuzz/kernel.h -Wall -Wno-unused-value -Wno-unused-variable \
	-Wno-missing-braces -Werror=implicit-function-declaration
FUZZ_SANITIZE := -fsanitize=address,undefined -fno-sanitize-recover=all
# The stack's depth varies with its address, and would make each run from one seed another.
FUZZ_GUIDE := -fsanitize=fuzzer-no-link -fno-sanitize-coverage=stack-depth
FUZZ_COMPILE = mkdir -p $(@D) && $(FUZZ_CC) $(FUZZ_CPPFLAGS) -MMD -MP -c -o $@ $<
FUZZ_LINK = $(FUZZ_CC) $(FUZZ_SANITIZE) -fsanitize=fuzzer -o $@ $(filter %.o,$^)

fuzz_objects = $(call objects,$(addprefix $(1)/,$(2)))
FUZZ_REST := $(call fuzz_objects,fuzz,$(FUZZ_WORLD)) $(FUZZ_DIR)/rbtree.o

.PHONY: fuzzer fuzzer-full
fuzzer: $(FUZZ_DIR)/frames $(FUZZ_DIR)/seeds

# Every header that the module names is empty, but for those borrowed and user space's own.
$(FUZZ_HEADERS): $(FUZZ_MODULE) $(wildcard kmod/*.h kmod/*/*.h kmod/*/*/*.h) selftests/fuzz/Makefile
	@set -e; source=$(or $(KSOURCE),$$($(RIG)/kernel source)); mkdir -p $(@D)/linux; \
	for name in $(FUZZ_BORROWED); do cp -u "$$source/include/linux/$$name" $(@D)/linux; done; \
	cp -u "$$source/lib/rbtree.c" $(@D); \
	for name in $$(sed -n 's/^#include <\(.*\)>.*/\1/p' $(filter kmod/%,$^) $(@D)/rbtree.c \
			$(addprefix $(@D)/linux/,$(FUZZ_BORROWED)) | sort -u | \
			grep -vE '^(linux/(onesided.*|types|const|stddef)|asm/types)\.h$$'); do \
		test -e $(@D)/$$name || install -Dm644 /dev/null $(@D)/$$name; \
	done; \
	touch $@

# Only the module's code guides the search.
$(B)/obj/fuzz/kmod/%.o: kmod/%.c | $(FUZZ_HEADERS)
	$(FUZZ_COMPILE) $(FUZZ_SANITIZE) $(FUZZ_GUIDE)

$(B)/obj/fuzz/selftests/%.o: selftests/%.c | $(FUZZ_HEADERS)
	$(FUZZ_COMPILE) $(FUZZ_SANITIZE)

$(FUZZ_DIR)/rbtree.o: selftests/fuzz/kernel.h | $(FUZZ_HEADERS)
	$(FUZZ_CC) $(FUZZ_CPPFLAGS) $(FUZZ_SANITIZE) -c -o $@ $(FUZZ_DIR)/include/rbtree.c

$(FUZZ_DIR)/frames: $(call fuzz_objects,fuzz,$(FUZZ_MODULE)) $(FUZZ_REST)
	$(FUZZ_LINK)

$(FUZZ_DIR)/seeds: $(call fuzz_objects,fuzz,selftests/fuzz/seeds.c)
	$(FUZZ_CC) $(FUZZ_SANITIZE) -o $@ $^

# The same program, for counting the lines that a corpus runs.
$(B)/obj/fuzz-lines/%.o: %.c | $(FUZZ_HEADERS)
	$(FUZZ_COMPILE) -O0 -fprofile-instr-generate -fcoverage-mapping

$(FUZZ_DIR)/lines: $(call fuzz_objects,fuzz-lines,$(FUZZ_MODULE)) $(FUZZ_REST)
	$(FUZZ_LINK) -fprofile-instr-generate

# $(call fuzz_plant,NAME,FILE,SED) makes the same program with a fault in one file.
define fuzz_plant
fuzzer-full: $(FUZZ_DIR)/planted/$(1)

$(FUZZ_DIR)/planted/$(1).c: kmod/$(2) selftests/fuzz/Makefile
	@mkdir -p $$(@D)
	@sed '$(3)' $$< >$$@
	@! cmp -s $$< $$@ || { echo "The fault '$(1)' no longer fits $$<." >&2; exit 1; }

$(B)/obj/fuzz/planted/$(1).o: $(FUZZ_DIR)/planted/$(1).c | $(FUZZ_HEADERS)
	$$(FUZZ_COMPILE) $(FUZZ_SANITIZE) $(FUZZ_GUIDE)

$(FUZZ_DIR)/planted/$(1): $(B)/obj/fuzz/planted/$(1).o $(FUZZ_REST) \
		$(call fuzz_objects,fuzz,$(filter-out kmod/$(2),$(FUZZ_MODULE)))
	$$(FUZZ_LINK)
endef

fuzzer-full: fuzzer $(FUZZ_DIR)/lines
$(eval $(call fuzz_plant,record_beyond_its_frame,core/frame.c,s/size > length - at/size > length/))
$(eval $(call fuzz_plant,key_a_byte_too_long,core/grant.c,/os_range_fits/s/key->length/& + 1/))
$(eval $(call fuzz_plant,rights_ignored,core/grant.c,s/rights & ~grant->key->rights/false/))
$(eval $(call fuzz_plant,piece_too_long,proto/msg/rndv_recv.c,s/length > pull->length/false/))
$(eval $(call fuzz_plant,stale_bytes_sent,proto/lock/target.c,/reply->token = /d))
