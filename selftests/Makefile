# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: one program for each selftests/*.c.

TESTS := $(patsubst selftests/%.c,$(B)/selftests/%,$(wildcard selftests/*.c))
SUPPORT_SOURCES := $(wildcard selftests/support/*.c)
HARNESS := $(B)/include/kselftest_harness.h

.PHONY: selftests
selftests: $(TESTS) $(if $(wildcard selftests/abi.c),$(B)/selftests/abi32)

# The harness is the kernel's own. KSOURCE may name a Linux 6.12 tree to take
# it from.
$(HARNESS):
	@mkdir -p $(@D)
	@dir=$(or $(KSOURCE),$$($(RIG)/kernel source))/tools/testing/selftests && \
		cp "$$dir/kselftest.h" "$$dir/kselftest_harness.h" $(@D)

# Its macros draw these warnings wherever they are used.
TEST_CFLAGS := -isystem $(B)/include -Iselftests \
	-Wno-unused-parameter -Wno-sign-compare -Wno-missing-field-initializers

$(B)/obj/selftests/%.o: selftests/%.c dkms.conf | $(HARNESS)
	@mkdir -p $(@D)
	$(COMPILE) $(TEST_CFLAGS)

# It includes a source file of the module.
$(B)/obj/selftests/float.o: TEST_CFLAGS += -iquote kmod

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

# "// rig: verbs" marks a test that also speaks raw verbs.
$(TESTS): $(B)/selftests/%: $(B)/obj/selftests/%.o $(B)/obj/support.a $(SHARED_LIB)
	@mkdir -p $(@D)
	$(LINK) $(USE_SHARED_LIB) -lm $(if $(filter fabric_%,$*),-lfabric) \
		$(shell grep -qE '^// rig:.*\<verbs\>' selftests/$*.c && echo -libverbs -lrdmacm)

$(B)/selftests/abi32: $(B)/obj/32/selftests/abi.o $(B)/obj/32/support.a \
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
include selftests/chaos/Makefile
include selftests/fuzz/Makefile
