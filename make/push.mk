# The helper that pushes profiles to stores, its tests and its benchmark; see docs/pushing.md.

PROTOC ?= protoc
PROTO_DIR := $(BUILD)/generated
PROTO_SOURCES := $(patsubst src/%.proto,$(PROTO_DIR)/%.pb-c.c,$(wildcard src/push/*.proto))
PROTO_OBJECTS := $(PROTO_SOURCES:.c=.o)
PUSH_OBJECTS := $(PUSH_SOURCES:%.c=$(BUILD)/front/%.o)
# What it shares with pytop: the stream, and the profile that this fills.
PUSH_SHARED := base/% os/% wire/% profile/% capture/channel.o capture/descriptors.o
PUSH_FLAGS = -isystem $(PROTO_DIR) $(shell $(PKG_CONFIG) --cflags $(PUSH_LIBRARIES))
# A wheel gives it a path of its own to the libraries.
PUSH_LDFLAGS ?= $(LDFLAGS)

all: $(BUILD)/pytop-push

$(BUILD)/pytop-push: $(PUSH_OBJECTS) $(PROTO_OBJECTS) \
        $(filter $(PUSH_SHARED:%=$(BUILD)/front/src/%),$(FRONT_OBJECTS))
	$(CC) $(CFLAGS) $(PUSH_LDFLAGS) -o $@ $^ \
	    $(shell $(PKG_CONFIG) --libs $(PUSH_LIBRARIES) jansson zlib) -lm -ldl -pthread

$(PUSH_OBJECTS): FRONT_FLAGS += $(PUSH_FLAGS)
$(PUSH_OBJECTS): $(PROTO_SOURCES)

$(PROTO_SOURCES): $(PROTO_DIR)/%.pb-c.c: src/%.proto | check-packages
	@mkdir -p $(PROTO_DIR)
	$(PROTOC) --proto_path=src --c_out=$(PROTO_DIR) $<

$(PROTO_OBJECTS): %.o: %.c
	$(CC) $(PUSH_FLAGS) $(CPPFLAGS) $(CFLAGS) -c -o $@ $<

-include $(PUSH_OBJECTS:.o=.d)

lint-c: $(PROTO_SOURCES)

# The parts that need neither library.
$(BUILD)/unit-tests: $(patsubst %,$(BUILD)/front/src/push/%.o,dictionary outbox pool series tally)

.PHONY: test-push bench-push
test-push:
	@scripts/install-packages build test push
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(call pytest,push) --numprocesses=4 --dist=worksteal tests/e2e/push -m push

bench-push:
	@scripts/install-packages build test push
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(call venv_bin,bench-push)/python -B tests/bench/push.py --pytop $(BUILD)/pytop $(BENCH_ARGS)
