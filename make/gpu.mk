# The GPU's tests; docs/gpu.md describes them.

STANDINS = $(BUILD)/standins
# The shell expands this, so NVIDIA's headers are fetched only when a recipe needs them.
GPU_HEADERS = -isystem "$$(echo "$$(scripts/venv gpu $(PYTHON))"/lib/*/site-packages/nvidia/cu13/include)"
STANDIN_SOURCES := $(wildcard tests/gpu/*.[ch] src/base/clock.[ch]) tests/requirements/gpu.txt make/gpu.mk
TORCH_PYTHON ?= python3

standin = @mkdir -p $(@D) && echo "CC $@" && \
	$(CC) $(BASE_FLAGS) $(GPU_HEADERS) -O2 -g -shared -fPIC -pthread -o $@ \
	    -Wl,-soname,$(@F),-Bsymbolic-functions,-z,now,-z,relro,-z,defs

$(STANDINS)/driver/libcuda.so.1: $(STANDIN_SOURCES)
	$(standin) tests/gpu/driver.c src/base/clock.c -ldl

$(STANDINS)/cupti/libcupti.so.13: $(STANDINS)/driver/libcuda.so.1
	$(standin) tests/gpu/cupti.c src/base/clock.c $<

$(STANDINS)/cupti-12/libcupti.so.12: $(STANDINS)/driver/libcuda.so.1
	$(standin) tests/gpu/cupti.c src/base/clock.c $<

$(STANDINS)/torch/libc10.so: $(STANDIN_SOURCES)
	$(standin) tests/gpu/c10.c

$(STANDINS)/torch/libc10_cuda.so: $(STANDINS)/torch/libc10.so
	$(standin) tests/gpu/c10_cuda.c $<

$(STANDINS)/cupti/librival.so $(STANDINS)/cupti/librival-late.so: $(STANDINS)/cupti/libcupti.so.13
	$(standin) tests/gpu/rival.c $<

$(STANDINS)/nvml/libnvidia-ml.so.1: $(STANDIN_SOURCES)
	$(standin) tests/gpu/nvml.c src/base/clock.c -ldl

$(STANDINS)/old-nvml/libnvidia-ml.so.1: $(STANDIN_SOURCES)
	$(standin) tests/gpu/nvml.c src/base/clock.c -ldl -DOLD_DRIVER

# Libraries without functions, which hide any real ones that the machine has.
$(STANDINS)/hollow/%:
	$(standin) -x c /dev/null

.PHONY: standins test-gpu bench-gpu check-gpu

standins: $(addprefix $(STANDINS)/,cupti/librival.so cupti/librival-late.so \
                                   hollow/libcupti.so.13 hollow/libnvidia-ml.so.1 \
                                   hollow/libc10.so hollow/libcudart.so.12 \
                                   cupti-12/libcupti.so.12 torch/libc10_cuda.so \
                                   nvml/libnvidia-ml.so.1 old-nvml/libnvidia-ml.so.1)
	$(CC) $(BASE_FLAGS) $(GPU_HEADERS) -fsyntax-only tests/gpu/abi.c

test-gpu:
	@scripts/install-packages build test
	@$(MAKE) $(SUBMAKE_FLAGS) all standins
	$(call pytest,gpu) tests/e2e/gpu -m gpu

bench-gpu: all standins
	@for python in $(BENCH_PYTHONS); do \
		$(PYTHON) tests/bench/gpu.py --pytop $(BUILD)/pytop --python "$$python" || exit; \
	done

check-gpu: all
	$(TORCH_PYTHON) tests/checks/gpu/check.py --pytop $(BUILD)/pytop --only $(CHECKS)
