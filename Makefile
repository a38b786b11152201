# Builds build/pytop and its agent, build/libpytop.so. Further targets are in make/.

ifneq ($(if $(filter Windows_NT,$(OS)),Windows,$(shell uname -s)),Linux)
$(error pytop needs Linux)
endif

BUILD ?= build
CFLAGS ?= -O2 -g
PKG_CONFIG ?= pkg-config

LIBRARIES := ncursesw jansson libdw libelf libunwind-generic libzstd minizip zlib
# Only the helper that pushes links these, so they cost no other start any time.
PUSH_LIBRARIES := libcurl libprotobuf-c
BASE_FLAGS := -std=gnu11 -D_GNU_SOURCE -Isrc -I. -Wall -Wextra $(if $(WERROR),-Werror)
# ASSERTS=1 checks invariants as the code runs. Give it a BUILD of its own.
FRONT_FLAGS = $(BASE_FLAGS) $(if $(ASSERTS),,-DNDEBUG) -Wformat=2 -Wmissing-format-attribute \
              $(shell $(PKG_CONFIG) --cflags $(LIBRARIES))
# libiberty has no pkg-config file. The last three are apart from libc before glibc 2.34.
FRONT_LIBS = $(shell $(PKG_CONFIG) --libs $(LIBRARIES)) -liberty -lm -ldl -lutil -pthread

PUSH_SOURCES := $(sort $(wildcard src/push/*.c))
FRONT_SOURCES := $(filter-out $(PUSH_SOURCES),$(sort $(shell find src tui -name '*.c' 2>/dev/null)))
FRONT_OBJECTS := $(FRONT_SOURCES:%.c=$(BUILD)/front/%.o)

.PHONY: all clean
all: $(BUILD)/pytop

$(BUILD)/pytop: $(FRONT_OBJECTS)
	$(CC) $(CFLAGS) $(LDFLAGS) -o $@ $^ $(FRONT_LIBS)

$(BUILD)/front/%.o: %.c
	@mkdir -p $(@D)
	$(CC) $(FRONT_FLAGS) $(CPPFLAGS) $(CFLAGS) -MMD -MP -c -o $@ $<

clean:
	rm -rf $(BUILD)

include $(sort $(wildcard make/*.mk))
-include $(FRONT_OBJECTS:.o=.d)
