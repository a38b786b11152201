# compile_commands.json, for clangd and other tools: the commands that make itself would run.

TOOL_OBJECTS = $(patsubst %.c,$(BUILD)/front/%.o,$(wildcard tests/fuzz/*.c tests/stress/*.c tests/bench/*.c))

.PHONY: compile_commands.json
compile_commands.json:
	@$(MAKE) --no-print-directory --dry-run --always-make \
	    $(AGENT_OBJECTS) $(FRONT_OBJECTS) $(PUSH_OBJECTS) $(UNIT_OBJECTS) $(TOOL_OBJECTS) | \
	    $(PYTHON) scripts/compile_commands.py >$@
