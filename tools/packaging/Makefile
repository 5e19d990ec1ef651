# SPDX-License-Identifier: GPL-2.0-only OR MIT
# Included by the top Makefile: installing, the source archive and Debian's packages.

PREFIX ?= /usr/local
BINDIR ?= $(PREFIX)/bin
LIBDIR ?= $(PREFIX)/lib
INCLUDEDIR ?= $(PREFIX)/include
MANDIR ?= $(PREFIX)/share/man
COMPLETIONDIR ?= $(PREFIX)/share/bash-completion/completions
UDEVDIR ?= $(PREFIX)/lib/udev/rules.d

# Libfabric searches only beside itself. An installation for the whole system
# goes there, and any other stays within its prefix.
FABRIC_LIBRARY = $(realpath $(filter /%,$(shell $(CC) -print-file-name=libfabric.so.1)))
FABRIC_SEARCHES = $(if $(FABRIC_LIBRARY),$(dir $(FABRIC_LIBRARY))libfabric)
SYSTEM_WIDE = $(filter /usr /usr/local,$(PREFIX:%/=%))
PROVIDERDIR ?= $(or $(if $(SYSTEM_WIDE),$(FABRIC_SEARCHES)),$(LIBDIR)/libfabric)

REALNAME := $(SONAME).$(VERSION:$(firstword $(subst ., ,$(VERSION))).%=%)
PC_FILE = $(DESTDIR)$(LIBDIR)/pkgconfig/onesided.pc

# A relative path would go into onesided.pc, and mean nothing there.
CHECK_PATHS = for dir in "$(PREFIX)/" "$(BINDIR)" "$(LIBDIR)" "$(INCLUDEDIR)" "$(MANDIR)" \
		"$(COMPLETIONDIR)" "$(UDEVDIR)" "$(PROVIDERDIR)"; do \
	case $$dir in /*) ;; *) echo "Cannot $@: '$$dir' is not an absolute path." >&2; exit 1;; esac; \
	done

.PHONY: install uninstall dkms-install dkms-uninstall module-source dist deb provider-tools

install: $(STATIC_LIB) $(SHARED_LIB) $(B)/bin/onesided manual $(if $(filter 1,$(FABRIC)),$(PROVIDER))
	@$(CHECK_PATHS)
	install -D -m 755 -t "$(DESTDIR)$(BINDIR)" $(B)/bin/onesided
	install -D -m 644 -t "$(DESTDIR)$(LIBDIR)" $(STATIC_LIB)
	install -m 755 $(B)/lib/$(SONAME) "$(DESTDIR)$(LIBDIR)/$(REALNAME)"
	ln -sf $(REALNAME) "$(DESTDIR)$(LIBDIR)/$(SONAME)"
	ln -sf $(SONAME) "$(DESTDIR)$(LIBDIR)/libonesided.so"
	install -D -m 644 /dev/null "$(PC_FILE)"
	@tools/packaging/pkg-config-file $(VERSION) "$(PREFIX)" "$(LIBDIR)" "$(INCLUDEDIR)" >"$(PC_FILE)"
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)" lib/onesided.h
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/onesided" $(LIB_HEADERS)
	install -D -m 644 -t "$(DESTDIR)$(INCLUDEDIR)/linux" $(UAPI_HEADERS)
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man1" $(MAN)/man1/onesided.1
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man3" $(MAN)/man3/*
	install -D -m 644 -t "$(DESTDIR)$(MANDIR)/man7" $(MAN)/man7/onesided.7
	install -D -m 644 tools/packaging/completion.bash "$(DESTDIR)$(COMPLETIONDIR)/onesided"
	install -D -m 644 -t "$(DESTDIR)$(UDEVDIR)" tools/packaging/70-onesided.rules
ifeq ($(FABRIC),1)
	install -D -m 644 -t "$(DESTDIR)$(PROVIDERDIR)" $(PROVIDER)
	@test "$(PROVIDERDIR)" = "$(FABRIC_SEARCHES)" || \
		echo "For libfabric to find the provider, set FI_PROVIDER_PATH=$(PROVIDERDIR)"
else
	@echo "The libfabric provider is left out: it needs libfabric's headers (Debian: libfabric-dev)."
endif

# It builds nothing. Directories that other software shares stay, even if empty.
uninstall:
	@$(CHECK_PATHS)
	rm -f "$(DESTDIR)$(BINDIR)/onesided" "$(PC_FILE)"
	rm -f $(foreach f,libonesided.a libonesided.so $(SONAME) $(REALNAME),"$(DESTDIR)$(LIBDIR)/$(f)")
	rm -f $(foreach f,onesided.h $(LIB_HEADERS:lib/%=%) $(UAPI_HEADERS:uapi/%=%),"$(DESTDIR)$(INCLUDEDIR)/$(f)")
	dir="$(DESTDIR)$(INCLUDEDIR)/onesided"; test ! -d "$$dir" || rmdir --ignore-fail-on-non-empty "$$dir"
	rm -f "$(DESTDIR)$(MANDIR)/man1/onesided.1" "$(DESTDIR)$(MANDIR)/man7/onesided.7"
	rm -f "$(DESTDIR)$(MANDIR)"/man3/onesided_*.3 "$(DESTDIR)$(MANDIR)"/man3/onesided_*.3type
	rm -f "$(DESTDIR)$(COMPLETIONDIR)/onesided" "$(DESTDIR)$(UDEVDIR)/70-onesided.rules"
	rm -f "$(DESTDIR)$(PROVIDERDIR)/libonesided-fi.so"

# DKMS skips a kernel that will not do, without saying why.
dkms-install: kernel-check
	@$(SCRIPT) tools/packaging/dkms install $(VERSION) Makefile $(MODULE_TREE)

dkms-uninstall:
	@$(SCRIPT) tools/packaging/dkms uninstall

module-source:
	install -d "$(DESTDIR)/usr/src/onesided-$(VERSION)"
	cp -R Makefile $(MODULE_TREE) "$(DESTDIR)/usr/src/onesided-$(VERSION)"

# Named here and not asked of git, so that an archive can make an archive.
DIST_FILES := .ci .clang-format .clang-tidy .gitignore CHANGELOG.md Kbuild LICENSES Makefile \
	README.md dkms.conf docs kmod lib selftests tools uapi

dist:
	@mkdir -p $(B)
	tar -czf $(B)/onesided-$(VERSION).tar.gz --sort=name --owner=0 --group=0 --numeric-owner \
		--mode=u+w,go-w,a+rX --exclude-backups --transform='s,^,onesided-$(VERSION)/,S' $(DIST_FILES)

deb: dist
	@$(RIG)/packages build deb fabric
	@$(SCRIPT) tools/packaging/deb $(VERSION) $(B)

# The tests of installing build the provider, and look for it with fi_info.
install-media: provider-tools
provider-tools:
	@$(RIG)/packages fabric mpi
