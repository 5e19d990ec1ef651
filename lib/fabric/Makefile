# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: the libfabric provider, where libfabric's headers are.

PROVIDER_SOURCES := $(wildcard lib/fabric/*.c)
PROVIDER := $(B)/lib/libfabric/libonesided-fi.so
FABRIC ?= $(shell $(CC) $(CPPFLAGS) -E -include rdma/providers/fi_prov.h - </dev/null >/dev/null 2>&1 && echo 1)

.PHONY: provider
provider: $(PROVIDER)
user: $(if $(filter 1,$(FABRIC)),$(PROVIDER))

# Libfabric fixes the parameters of most of its functions.
$(B)/obj/lib/fabric/%.o: ALL_CFLAGS += -fvisibility=hidden -Wno-unused-parameter

# With the library inside and hidden: libfabric's directory may be far from the library's.
$(PROVIDER): $(call objects,$(PROVIDER_SOURCES)) $(call remember,provider,$(PROVIDER_SOURCES)) \
		$(STATIC_LIB)
	@mkdir -p $(@D)
	$(LINK) -shared -Wl,-z,defs,--exclude-libs,ALL -lfabric
