# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: a program build/selftests/NAME for each test SUBJECT/NAME.c.

# Every folder is a subject but these three. A subject keeps its helpers in a folder below its own.
TEST_SOURCES := $(filter-out $(addprefix selftests/,support/% qemu/% fuzz/%), \
	$(wildcard selftests/*/*.c))
test_programs = $(addprefix $(B)/selftests/,$(basename $(notdir $(1))))
TESTS := $(call test_programs,$(TEST_SOURCES))
SUPPORT_SOURCES := $(wildcard selftests/support/*.c)
HARNESS := $(B)/include/kselftest_harness.h

.PHONY: selftests
selftests: $(TESTS) $(B)/selftests/abi32

# The harness is the kernel's own. KSOURCE may name a Linux 6.12 tree to take
# it from.
$(HARNESS):
	@mkdir -p $(@D)
	@dir=$(or $(KSOURCE),$$($(RIG)/kernel source))/tools/testing/selftests && \
		cp "$$dir/kselftest.h" "$$dir/kselftest_harness.h" $(@D)

# Its macros draw these warnings wherever they are used.
TEST_CFLAGS := -isystem $(B)/include -Iselftests -iquote kmod \
	-Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers

$(B)/obj/selftests/%.o: selftests/%.c dkms.conf | $(HARNESS)
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_CFLAGS)

# Debian's own compiler, for which the rig installs the 32-bit runtime. Another may have none.
$(B)/obj/32/%.o $(B)/selftests/abi32: CC = x86_64-linux-gnu-gcc

$(B)/obj/32/%.o: %.c dkms.conf | $(HARNESS)
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_CFLAGS) -m32

# An archive, so that a program takes only the support that it uses.
$(B)/obj/support.a: $(call objects,$(SUPPORT_SOURCES))
$(B)/obj/32/support.a: $(call objects,$(addprefix 32/,$(filter-out %/fabric.c,$(SUPPORT_SOURCES))))
$(B)/obj/support.a $(B)/obj/32/support.a: $(call remember,support,$(SUPPORT_SOURCES))
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

$(foreach c,$(TEST_SOURCES),$(eval $(call test_programs,$(c)): $(call objects,$(c))))

# The archive must follow the objects that use it. "// rig: verbs" marks a test that also
# speaks raw verbs.
$(TESTS): $(B)/selftests/%: $(B)/obj/support.a $(SHARED_LIB)
	@mkdir -p $(@D)
	$(CC) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $(filter %.o,$^) $(filter %.a,$^) \
		$(USE_SHARED_LIB) -lm $(if $(filter fabric_%,$*),-lfabric) \
		$(shell grep -qE '^// rig:.*\<verbs\>' $(filter %/$*.c,$(TEST_SOURCES)) && \
			echo -libverbs -lrdmacm)

# Both forms of the chaos test share its parts.
$(B)/selftests/chaos $(B)/selftests/chaos_full: $(call objects,$(wildcard selftests/stress/chaos/*.c))

$(B)/selftests/abi32: $(B)/obj/32/selftests/abi/abi.o $(B)/obj/32/support.a \
		$(call objects,$(addprefix 32/,$(LIB_SOURCES)))
	@mkdir -p $(@D)
	$(LINK) -m32 -static -lm

# The tutorial's programs come from the page: a C block that starts "// NAME" is
# the file NAME. They belong to "user", which is all that a shell test gets.
TUTORIAL_PAGE := $(wildcard docs/start/tutorial.md)
TUTORIAL_DIR := $(B)/examples/tutorial
TUTORIAL_FILES := $(addprefix $(TUTORIAL_DIR)/, \
	$(shell sed -n 's,^// \([a-z]*\.[ch]\)$$,\1,p' $(TUTORIAL_PAGE) </dev/null))
TUTORIAL := $(basename $(filter %.c,$(TUTORIAL_FILES)))

user: $(TUTORIAL)

$(TUTORIAL_FILES): $(TUTORIAL_PAGE)
	@mkdir -p $(@D)
	sed -n '\,^// $(@F)$$,,/^```$$/{/^```$$/!p}' $< >$@

# Without our own definitions, which a reader's command line would lack.
$(TUTORIAL): %: %.c $(filter %.h,$(TUTORIAL_FILES)) $(SHARED_LIB) \
		$(wildcard lib/onesided.h lib/onesided/*.h uapi/linux/onesided.h)
	$(CC) -Ilib -Iuapi $(CPPFLAGS) $(ALL_CFLAGS) $(LDFLAGS) -o $@ $< \
		-L$(B)/lib -lonesided -Wl,-rpath,'$$ORIGIN/../../lib'

.PHONY: install-media
install-media: deb
	@$(RIG)/install-media $(VERSION) $(B)/media

include selftests/mpi/Makefile
include selftests/fuzz/Makefile
