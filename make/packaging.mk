# Every way of installing, and the aarch64 cross-build; docs/install.md says what they cover.

.PHONY: test-packaging test-aarch64 cross-aarch64

test-packaging:
	@scripts/install-packages build test packaging
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(call pytest,packaging) tests/e2e/packaging -m packaging

cross-aarch64:
	@scripts/install-packages build aarch64
	@root=$$(scripts/debian-root arm64) && export PKG_CONFIG_SYSROOT_DIR=$$root PKG_CONFIG_PATH= \
	    PKG_CONFIG_LIBDIR=$$root/usr/lib/aarch64-linux-gnu/pkgconfig:$$root/usr/share/pkgconfig && \
	$(MAKE) $(SUBMAKE_FLAGS) --silent install BUILD=$(BUILD)/aarch64 \
	    DESTDIR= PREFIX=$(BUILD)/aarch64/tree \
	    CC="aarch64-linux-gnu-gcc --sysroot=$$root" EMULATOR="qemu-aarch64 -L $$root"

test-aarch64: cross-aarch64
	@scripts/install-packages test
	@$(MAKE) $(SUBMAKE_FLAGS) --silent all
	$(call pytest,test) tests/e2e/packaging -m aarch64
