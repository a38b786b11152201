# The Criterion unit tests: everything in tests/unit/ against all of the front end but its main.

UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/front/%.o,$(sort $(wildcard tests/unit/*.c)))

$(BUILD)/unit-tests: $(UNIT_OBJECTS) $(filter-out %/cli/main.o,$(FRONT_OBJECTS))
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(FRONT_LIBS) $(shell $(PKG_CONFIG) --libs criterion)

.PHONY: test-unit
test-unit: $(BUILD)/unit-tests
	$<

-include $(UNIT_OBJECTS:.o=.d)
