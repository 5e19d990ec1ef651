# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: libonesided and its examples.

# The core, and the three optional parts.
LIB_SOURCES := $(wildcard lib/*.c lib/group/*.c lib/channel/*.c lib/loop/*.c)
LIB_OBJECTS := $(call objects,$(LIB_SOURCES)) $(call remember,lib,$(LIB_SOURCES))
LIB_HEADERS := $(wildcard lib/onesided/*.h)
UAPI_HEADERS := $(wildcard uapi/linux/*.h)
SONAME := libonesided.so.0
STATIC_LIB := $(B)/lib/libonesided.a
SHARED_LIB := $(B)/lib/libonesided.so
USE_SHARED_LIB := -L$(B)/lib -lonesided -Wl,-rpath,'$$ORIGIN/../lib'
EXAMPLES := $(patsubst lib/examples/%.c,$(B)/examples/%,$(wildcard lib/examples/*.c))

user: $(STATIC_LIB) $(SHARED_LIB) $(EXAMPLES)

$(B)/obj/lib/%.o: ALL_CFLAGS += -fPIC -fno-plt -fno-semantic-interposition

$(STATIC_LIB): $(LIB_OBJECTS)
	@mkdir -p $(@D)
	@rm -f $@
	$(AR) rcs $@ $(filter %.o,$^)

$(B)/lib/$(SONAME): $(LIB_OBJECTS) lib/libonesided.map
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-soname,$(SONAME),--version-script=lib/libonesided.map,-z,defs

$(SHARED_LIB): $(B)/lib/$(SONAME)
	ln -sf $(SONAME) $@

$(EXAMPLES): $(B)/examples/%: $(B)/obj/lib/examples/%.o $(SHARED_LIB)
	@mkdir -p $(@D)
	$(LINK) $(USE_SHARED_LIB)
