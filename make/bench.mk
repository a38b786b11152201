# What pytop costs, beside other profilers. BENCH_ARGS=--help lists the choices.

BENCH_ARGS ?=
BENCH_PYTHONS ?= $(PYTHON) $$(scripts/interpreters 3.14 3.15)

.PHONY: bench
bench:
	@scripts/install-packages build bench
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	@for python in $(BENCH_PYTHONS); do \
		venv=$$(scripts/venv bench "$$python") && \
		"$$venv"/bin/python tests/bench/bench.py --pytop $(BUILD)/pytop $(BENCH_ARGS) || exit; \
	done

.PHONY: bench-free-threaded
bench-free-threaded: all
	"$$(scripts/venv bench-shapes "$$(scripts/interpreters 3.14t)")"/bin/python tests/bench/bench.py \
	    --pytop $(BUILD)/pytop --benchmarks --scenarios $(BENCH_ARGS)

.PHONY: bench-memory
bench-memory:
	@scripts/install-packages build bench
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(call venv_bin,bench-memory)/python tests/bench/memory.py --pytop $(BUILD)/pytop

.PHONY: bench-late
bench-late: all
	@for python in $(BENCH_PYTHONS); do \
		$(PYTHON) -B tests/bench/late.py --pytop $(BUILD)/pytop --python "$$python" || exit; \
	done
