# From a fresh checkout to pytop watching the example server.

PYTHON ?= /usr/bin/python3
# For the builds that a target starts once it has installed their packages.
JOBS = $(if $(filter -j%,$(MAKEFLAGS)),,-j$(shell nproc))
SUBMAKE_FLAGS = --no-print-directory $(JOBS)

.PHONY: demo
demo:
	@scripts/install-packages build
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(BUILD)/pytop --reduced-profile $(PYTHON) examples/demo_server.py
