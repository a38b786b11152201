# The tests; docs/testing.md describes each target.

PYTHON ?= /usr/bin/python3
PYTEST_ARGS ?=
# Recipes expand this in the shell, so the environment is made only when one needs it.
TEST_BIN = "$$(scripts/venv test $(PYTHON))"/bin
PYTEST = $(TEST_BIN)/pytest --pytop=$(BUILD)/pytop --python=$(PYTHON)

.PHONY: test-e2e
test-e2e: all
	$(PYTEST) -m 'not software' $(PYTEST_ARGS)
