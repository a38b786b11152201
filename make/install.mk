# Installing, and the wheel; docs/install.md describes them.

PREFIX ?= /usr/local
# What runs a cross-built pytop here, since it writes its own man page and completions.
EMULATOR ?=

MANUAL := share/man/man1/pytop.1
BASH_COMPLETION := share/bash-completion/completions/pytop
ZSH_COMPLETION := share/zsh/site-functions/_pytop
GENERATED := $(MANUAL) $(BASH_COMPLETION) $(ZSH_COMPLETION)

$(BUILD)/$(MANUAL): KIND = man
$(BUILD)/$(BASH_COMPLETION): KIND = bash
$(BUILD)/$(ZSH_COMPLETION): KIND = zsh
$(GENERATED:%=$(BUILD)/%): $(BUILD)/pytop
	@mkdir -p $(@D)
	$(EMULATOR) $< --generate $(KIND) >$@

# The Python package. A wheel moves it to where `import` finds it.
PACKAGE := $(patsubst api/%,python/%,$(wildcard api/pytop/*.py api/pytop/py.typed))
all: $(PACKAGE:%=$(BUILD)/%)
$(BUILD)/python/%: api/%
	@install -D -m 644 $< $@

.PHONY: install uninstall wheel check-packages
.DELETE_ON_ERROR:

# With the rest, so that `make && sudo make install` leaves no file of root's in the build.
ifeq ($(origin CC),default)
all: $(GENERATED:%=$(BUILD)/%)
endif

# Through the environment, so that any character may be in it. Not every shell expands the ~.
install uninstall: export DESTINATION = \
	$(DESTDIR)$(if $(filter ~/%,$(firstword $(PREFIX))),$(subst ~/,$(HOME)/,$(PREFIX)),$(PREFIX))

# install(1) writes a new file, so programs that have the old agent mapped run on.
install: all $(GENERATED:%=$(BUILD)/%)
	install -D -m 755 $(BUILD)/pytop "$$DESTINATION/bin/pytop"
	install -D -m 644 $(BUILD)/libpytop.so "$$DESTINATION/lib/pytop/libpytop.so"
	install -D -m 755 $(BUILD)/pytop-push "$$DESTINATION/lib/pytop/pytop-push"
	for file in $(GENERATED); do install -D -m 644 $(BUILD)/$$file "$$DESTINATION/$$file" || exit; done
	for file in $(PACKAGE); do install -D -m 644 $(BUILD)/$$file "$$DESTINATION/lib/pytop/$$file" || exit; done

uninstall:
	for file in bin/pytop lib/pytop/libpytop.so lib/pytop/pytop-push $(GENERATED); do rm -f "$$DESTINATION/$$file" || exit; done
	rm -rf "$$DESTINATION/lib/pytop/python"
	[ ! -d "$$DESTINATION/lib/pytop" ] || rmdir --ignore-fail-on-non-empty "$$DESTINATION/lib/pytop"

DIST ?= dist

wheel:
	@$(PYTHON) -B packaging/backend.py "$(DIST)"

$(FRONT_OBJECTS) $(AGENT_OBJECTS): | check-packages
check-packages:
	@CC='$(CC)' PKG_CONFIG='$(PKG_CONFIG)' scripts/check-packages $(LIBRARIES) $(PUSH_LIBRARIES)
