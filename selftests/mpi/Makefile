# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by selftests/Makefile: what the MPI tests run. Only these targets need Open MPI.

MPI_TEST_DIR := $(B)/selftests/mpi-programs
# They read the module's statistics with the command's own code.
MPI_TEST_TRAFFIC := selftests/mpi/support/traffic.c $(addprefix tools/onesided/util/,\
	netlink.c record.c output.c progress.c quote.c size.c)
MPI_TEST_SUITE := $(addprefix selftests/mpi/support/,suite.c point.c collective.c window.c progress.c)
mpi_test_objects = $(call objects,$(addprefix mpi-tests/,$(1) $(MPI_TEST_TRAFFIC)))
MPI_TEST_LIBS = $(shell pkg-config --libs ompi-c) -lmnl $(USE_SHARED_LIB)

.PHONY: mpi-tests
mpi-tests: $(MPI_TEST_DIR)/suite $(MPI_TEST_DIR)/deserted $(MPI_TEST_DIR)/witness.so

$(B)/obj/mpi-tests/%.o: %.c dkms.conf
	@mkdir -p $(@D)
	$(COMPILE) -Werror -fPIC -fvisibility=hidden -iquote tools/onesided/util \
		$(shell pkg-config --cflags ompi-c)

$(MPI_TEST_DIR)/suite: $(call mpi_test_objects,$(MPI_TEST_SUITE)) $(SHARED_LIB)
	@mkdir -p $(@D)
	$(LINK) $(MPI_TEST_LIBS)

$(MPI_TEST_DIR)/deserted: $(call objects,mpi-tests/selftests/mpi/support/deserted.c)
	@mkdir -p $(@D)
	$(LINK) $(shell pkg-config --libs ompi-c)

$(MPI_TEST_DIR)/witness.so: $(call mpi_test_objects,selftests/mpi/support/witness.c) $(SHARED_LIB)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,defs $(MPI_TEST_LIBS)

# The same and the provider's tests, as Debian 13 would build them, for in-debian13.
# The benchmark is there to show that it draws no warning.
DEBIAN13_PROGRAMS := bin/onesided bench/compare bench/rank \
	$(addprefix selftests/,$(basename $(notdir $(wildcard selftests/fabric/*.c))))
DEBIAN13_RESULTS := $(B)/selftests/debian13

# Objects are kept by tree, since make does not see a change in the system's headers.
.PHONY: debian13-tests
debian13-tests:
	+@set -e; tools=$$($(RIG)/debian13 tools); root=$$($(RIG)/debian13 mpi); \
	dir=$(B)/debian13/$${root##*/}; \
	PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_PATH= \
	PKG_CONFIG_LIBDIR=$$root/usr/lib/x86_64-linux-gnu/pkgconfig \
		$(MAKE) B=$$dir WERROR=1 CC="$$tools/run/x86_64-linux-gnu-gcc-14 --sysroot=$$root" \
		provider mpi-tests $(addprefix $$dir/,$(DEBIAN13_PROGRAMS)); \
	rm -rf $(DEBIAN13_RESULTS); mkdir -p $(DEBIAN13_RESULTS); \
	cp -a $$dir/bin $$dir/lib $$dir/selftests $(DEBIAN13_RESULTS); \
	ln -s $$root $(DEBIAN13_RESULTS)/root
