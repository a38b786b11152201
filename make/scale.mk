# The profile model's speed and memory at scale, on simulated agents.

SCALE_HOURS ?= 24
SCALE_OBJECTS := $(BUILD)/front/tests/bench/scale.o $(BUILD)/front/tests/unit/actor.o

$(BUILD)/scale: $(SCALE_OBJECTS) $(filter-out %/cli/main.o,$(FRONT_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(FRONT_LIBS)

.PHONY: bench-scale
bench-scale: $(BUILD)/scale
	$< wide 10000 100000
	$< wide 100000 1000000
	$< long $(SCALE_HOURS) $(BUILD)/scale.pytop

-include $(SCALE_OBJECTS:.o=.d)
