# The profile model's speed and memory at scale, on simulated agents.

SCALE_HOURS ?= 24
SCALE_OBJECTS := $(BUILD)/front/tests/bench/scale.o $(BUILD)/front/tests/unit/actor.o

$(BUILD)/scale: $(SCALE_OBJECTS) $(filter-out %/cli/main.o,$(FRONT_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(FRONT_LIBS)

.PHONY: bench-scale
bench-scale: $(BUILD)/scale all
	$< wide 10000 100000 $(BUILD)/100k-stacks.pytop
	$< wide 100000 1000000 $(BUILD)/1m-stacks.pytop
	$< long $(SCALE_HOURS) $(BUILD)/busy-hour.pytop
	$(PYTHON) tests/bench/keys.py $(BUILD)/pytop $< \
	    $(addprefix $(BUILD)/,100k-stacks.pytop 1m-stacks.pytop busy-hour.pytop)

.PHONY: bench-incident
bench-incident: $(BUILD)/scale all
	rm -rf $(BUILD)/day && $< day $(BUILD)/day
	$(PYTHON) tests/bench/incident.py $(BUILD)/pytop $(BUILD)/day

-include $(SCALE_OBJECTS:.o=.d)
