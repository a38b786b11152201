# The HTML report embeds its style and script, which the compiler's dependency lists do not see.

$(BUILD)/front/src/report/html.o: $(wildcard src/report/html/*)

.PHONY: test-exports
test-exports:
	@scripts/install-packages build test exports
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(call pytest,exports) tests/e2e/test_exports.py -m exports
