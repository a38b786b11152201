# The agent, build/libpytop.so. It links to libc alone and exports only what it interposes.

# The parts of src/os that never allocate.
AGENT_OS_SOURCES := $(patsubst %,src/os/linux/%.c,clock kernel memory pages parse plain_io \
                                                  process procfs self thread wait)
AGENT_SOURCES := $(sort $(shell find sampler src/account src/python src/resident -name '*.c')) \
                 src/wire/codec.c src/wire/delta.c src/wire/evidence.c src/wire/varint.c \
                 src/base/clock.c $(wildcard src/elf/*.c) $(AGENT_OS_SOURCES)
AGENT_OBJECTS := $(AGENT_SOURCES:%.c=$(BUILD)/agent/%.o)

# Not CFLAGS: a sanitizer's runtime cannot be preloaded into a program that was built without it.
AGENT_CFLAGS ?= -O2 -g
# Aligned, or an unrelated change moves the cost of a sample by a tenth.
AGENT_FLAGS := $(BASE_FLAGS) -fPIC -fvisibility=hidden -fno-plt -U_FORTIFY_SOURCE \
               -falign-functions=64 -falign-loops=32 \
               -ffunction-sections -ftls-model=initial-exec -include sampler/shared/glibc_only.h

# The released agent never aborts the program. `make debug-agent` clears this.
AGENT_ASSERTS := -DNDEBUG

all: $(BUILD)/libpytop.so

# A copy of pytop, which preloads the agent that lies beside it: one with asserts, for a debugger.
.PHONY: debug-agent
debug-agent: $(BUILD)/pytop $(BUILD)/pytop-push
	@$(MAKE) --no-print-directory BUILD=$(BUILD)/debug AGENT_ASSERTS= AGENT_CFLAGS='-Og -g' \
	    $(BUILD)/debug/libpytop.so
	cp -f $^ $(BUILD)/debug/

# Bound at load, because lazy binding in a signal handler needs more stack than a thread may have.
$(BUILD)/libpytop.so: $(AGENT_OBJECTS)
	$(CC) $(AGENT_CFLAGS) -shared -Wl,-z,now,-z,defs,-z,nodelete,--gc-sections,--as-needed \
	    -o $@ $^ -pthread -ldl

# The compiler must not turn a hook's code into a call of what it stands in for.
$(BUILD)/agent/sampler/hooks/%.o $(BUILD)/agent/sampler/shared/real.o: AGENT_FLAGS += -fno-builtin

$(BUILD)/agent/%.o: %.c sampler/shared/glibc_only.h
	@mkdir -p $(@D)
	$(CC) $(AGENT_FLAGS) $(AGENT_ASSERTS) $(AGENT_CFLAGS) -MMD -MP -c -o $@ $<

-include $(AGENT_OBJECTS:.o=.d)

# The parts of the agent that stand alone, which the unit tests and the stress test use.
LOCK_FREE_SOURCES := sampler/shared/ring.c sampler/shared/address_table.c \
                     sampler/shared/countdown.c sampler/shared/sites.c \
                     sampler/program/core/object_pool.c
AGENT_UNIT_OBJECTS := $(patsubst %.c,$(BUILD)/front/%.o,$(LOCK_FREE_SOURCES) \
                        sampler/thread/heap.c sampler/thread/names.c sampler/thread/idle.c)

$(BUILD)/unit-tests: $(AGENT_UNIT_OBJECTS)
-include $(AGENT_UNIT_OBJECTS:.o=.d)

# Each stress test is compiled in one step, which writes no list of headers.
$(BUILD)/stress-lock-free $(BUILD)/stress-code-registry: $(shell find sampler src -name '*.h')

$(BUILD)/stress-lock-free: tests/stress/lock_free.c src/base/clock.c $(LOCK_FREE_SOURCES)
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O1 -g -fsanitize=thread -o $@ $(filter %.c,$^) -pthread -ldl

$(BUILD)/stress-code-registry: tests/stress/code_registry.c sampler/program/stack/code_free.c \
        sampler/program/core/local.c $(filter sampler/shared/% src/%,$(AGENT_SOURCES))
	@mkdir -p $(@D)
	$(CC) $(BASE_FLAGS) -O1 -g -ffunction-sections -Wl,--gc-sections -o $@ $(filter %.c,$^) \
	    -pthread -ldl

# Older ThreadSanitizers cannot cope with the wider address randomisation of newer kernels.
.PHONY: test-tsan
test-tsan: $(BUILD)/stress-lock-free $(BUILD)/stress-code-registry
	$(BUILD)/stress-code-registry
	if setarch -R true 2>/dev/null; then setarch -R $<; else $<; fi
