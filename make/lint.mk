# Format and static checks: `make lint` reports, `make format` rewrites.

C_FILES = $(sort $(shell find src tui sampler tests -name '*.[ch]' -o -name '*.cpp'))
TYPED_PYTHON = $(sort $(shell find . -name '*.py' -not -path './tests/*' -not -path './build/*' \
	-not -path './.*') $(shell find tests/bench -name "*.py"))

.PHONY: lint lint-c lint-python format

lint:
	@scripts/install-packages build test lint
	@$(MAKE) --no-print-directory lint-python lint-c

lint-c:
	@echo clang-format && clang-format --dry-run --Werror $(C_FILES)
	@echo clang-tidy && printf '%s\n' $(filter %.c,$(C_FILES)) | \
		xargs -P "$$(nproc)" -I FILE clang-tidy --quiet FILE -- $(FRONT_FLAGS) $(PUSH_FLAGS) $(GPU_HEADERS) -fno-caret-diagnostics

lint-python:
	$(call venv_bin,test)/ruff check .
	$(call venv_bin,test)/ruff format --check .
	$(call venv_bin,test)/mypy $(TYPED_PYTHON)

format:
	clang-format -i $(C_FILES)
	$(call venv_bin,test)/ruff format .

# Only src/os may name /proc or /sys in a string, or include its own Linux part. Messages are exempt,
# and so is the hook that corrects the thread count that the interpreter reads.
.PHONY: lint-os
lint-c: lint-os
lint-os:
	@echo 'no /proc or /sys outside src/os' && \
		! grep -rnE '^[^"]*("[^"]*"[^"]*)*"([^"]*/(proc|sys)\b|os/linux/)' src tui sampler | \
		grep -vE '^src/os/|^sampler/hooks/thread_count\.c:|error_set\('

.PHONY: lint-includes
lint-c: lint-includes
lint-includes:
	$(PYTHON) scripts/check_includes.py
