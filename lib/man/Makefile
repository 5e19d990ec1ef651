# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: the man pages, made from what they describe.

AWK ?= awk
MAN := $(B)/man
ROFF = $(AWK) -v version=$(VERSION) $(addprefix -f ,$(filter %.awk,$^))

.PHONY: manual
all: manual
manual: $(MAN)/man1/onesided.1 $(MAN)/man3.made $(MAN)/man7/onesided.7

$(MAN)/man1/onesided.1: lib/man/roff.awk lib/man/command.awk $(B)/bin/onesided dkms.conf
	@mkdir -p $(@D)
	$(ROFF) -v command=$(B)/bin/onesided >$@

# From empty, so that a page goes when its function does.
$(MAN)/man3.made: lib/man/roff.awk lib/man/header.awk $(LIB_HEADERS) $(UAPI_HEADERS) dkms.conf \
		$(call remember,headers,$(LIB_HEADERS) $(UAPI_HEADERS))
	@rm -rf $(MAN)/man3
	@mkdir -p $(MAN)/man3
	$(ROFF) -v out=$(MAN)/man3 $(filter %.h,$^)
	@touch $@

$(MAN)/man7/onesided.7: lib/man/roff.awk lib/man/contract.awk docs/contract.md dkms.conf
	@mkdir -p $(@D)
	$(ROFF) docs/contract.md >$@
