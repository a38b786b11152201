# The tests; docs/testing.md describes each target.

PYTEST_ARGS ?=
MATRIX ?= 3.9 3.10 3.11 3.12 3.13 3.14 3.14t 3.15
# pyenv's builds use a shared library. That changes how Python is found, not what is read from it.
SHARED ?= $(filter 3.12,$(MATRIX))
PYTHONS ?= $$(scripts/interpreters $(MATRIX)) $$(scripts/interpreters --pyenv $(SHARED))
# Layouts move inside a minor version, so its first release gets the tests that would show it.
FIRST_RELEASES ?= $(patsubst %t.0,%.0t,$(MATRIX:=.0))
FIRST_PYTHONS ?= $(if $(filter file,$(origin PYTHONS)),$$(scripts/interpreters $(FIRST_RELEASES)))
LAYOUT_TESTS = tests/e2e/test_layouts.py tests/e2e/test_agent.py::test_readers_agree_with_the_interpreter \
	tests/e2e/test_inject.py::test_a_process_and_its_worker_take_the_agent_again_and_again \
	tests/e2e/test_dump.py::test_rings_of_every_kind_of_link \
	tests/e2e/test_regions.py::test_regions_nest_and_belong_to_their_thread
VERSION_TESTS = $(patsubst %,tests/e2e/test_%.py,outside_figures large_code source_text layouts \
	hosts labels blocks regions inject dump hot_allocations generators pool_jobs)
REPORTS = $(BUILD)/reports
QUICK = 'not (slow or software or exports or released or packaging or aarch64 or gpu or push)'
IN_PARALLEL = --numprocesses=logical --maxprocesses=8 --dist=worksteal

# The shell expands these, so an environment is made only when a recipe needs it.
venv_bin = "$$(scripts/venv $(1) $(PYTHON))"/bin
pytest = $(call venv_bin,$(1))/pytest --pytop=$(BUILD)/pytop --python=$(PYTHON) $(PYTEST_ARGS)

.PHONY: test test-e2e test-slow test-software test-released test-matrix test-late test-sanitizers test-cpython

# Both runners always run; the count decides the outcome.
test:
	@scripts/install-packages build test
	@$(MAKE) $(SUBMAKE_FLAGS) all $(BUILD)/unit-tests
	@rm -rf $(REPORTS) && mkdir -p $(REPORTS)
	-$(BUILD)/unit-tests --xml=$(REPORTS)/unit.xml
	-$(call pytest,test) $(IN_PARALLEL) -m $(QUICK) --junitxml=$(REPORTS)/e2e.xml
	@$(PYTHON) scripts/count_tests.py $(REPORTS)/unit.xml $(REPORTS)/e2e.xml

test-e2e: all
	$(call pytest,test) -m $(QUICK)

test-slow:
	@scripts/install-packages build test
	@$(MAKE) $(SUBMAKE_FLAGS) all
	$(call pytest,test) $(IN_PARALLEL) -m slow

test-software:
	@scripts/install-packages build test software
	@$(MAKE) $(SUBMAKE_FLAGS) all
	$(call pytest,software) -m software

test-released:
	@scripts/install-packages build test released
	@$(MAKE) $(SUBMAKE_FLAGS) all
	$(call pytest,test) tests/e2e/test_released_viewer.py -m released

test-matrix:
	@scripts/install-packages build test
	@$(MAKE) $(SUBMAKE_FLAGS) all
	pythons="$(PYTHONS)" && $(PYTHON) scripts/matrix.py --pytop $(BUILD)/pytop $$pythons
	for python in $(PYTHONS); do \
	    $(call pytest,test) $(IN_PARALLEL) -q --python="$$python" $(VERSION_TESTS) || exit; \
	done
	pythons="$(FIRST_PYTHONS)" && for python in $$pythons; do \
	    $(call pytest,test) -q --python="$$python" $(LAYOUT_TESTS) || exit; \
	done

LATE_MATRIX ?= $(MATRIX)

test-late:
	@scripts/install-packages build test
	@$(MAKE) $(SUBMAKE_FLAGS) all
	pythons="$$(scripts/interpreters $(LATE_MATRIX))" && \
	    $(PYTHON) scripts/matrix.py --late --pytop $(BUILD)/pytop $$pythons

SANITIZE = -fsanitize=address,undefined -fno-sanitize-recover=all -fno-omit-frame-pointer

test-sanitizers:
	@$(MAKE) $(SUBMAKE_FLAGS) BUILD=$(BUILD)/sanitized ASSERTS=1 CFLAGS='-O1 -g $(SANITIZE)' test-unit

test-cpython: all
	$(PYTHON) scripts/cpython_suite.py --pytop $(BUILD)/pytop --python $(PYTHON) $(SUITES)
