# The libFuzzer targets of tests/fuzz, under ASan and UBSan.

FUZZ_SECONDS ?= 15
FUZZ_SEED ?= 1
FUZZERS := $(patsubst tests/fuzz/%.c,%,$(sort $(wildcard tests/fuzz/fuzz_*.c)))
FUZZED_OBJECTS := $(filter $(foreach part,base os wire profile report python,$(BUILD)/front/src/$(part)/%), \
	$(FRONT_OBJECTS))

.PHONY: fuzz run-fuzzers $(FUZZERS:%=run-%)

fuzz:
	@scripts/install-packages build fuzz
	@$(MAKE) $(SUBMAKE_FLAGS) --silent --output-sync BUILD=$(BUILD)/fuzz CC=clang ASSERTS=1 \
		CFLAGS='-O1 -g $(SANITIZE) -fsanitize=fuzzer-no-link' run-fuzzers

run-fuzzers: $(FUZZERS:%=run-%)

$(FUZZERS:%=$(BUILD)/%): $(BUILD)/%: $(BUILD)/front/tests/fuzz/%.o $(FUZZED_OBJECTS)
	$(CC) $(CFLAGS) -fsanitize=fuzzer $(LDFLAGS) -o $@ $^ $(FRONT_LIBS)

$(BUILD)/seeds: $(addprefix $(BUILD)/front/tests/,fuzz/seeds.o unit/actor.o) $(FUZZED_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(FRONT_LIBS)

# What a run learns is kept for the next.
$(FUZZERS:%=run-%): run-%: $(BUILD)/% $(BUILD)/seeds
	mkdir -p $<.corpus
	$(BUILD)/seeds $* >$<.corpus/seed
	$< -seed=$(FUZZ_SEED) -max_total_time=$(FUZZ_SECONDS) -timeout=60 -artifact_prefix=$<- \
		$<.corpus 2>$<.log || { tail -n 60 $<.log; exit 1; }
	echo "$*: $$(tail -n 1 $<.log)"

-include $(wildcard $(BUILD)/front/tests/fuzz/*.d)
