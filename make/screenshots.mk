# Pictures of the real program, for the README and the docs.

.PHONY: screenshots
screenshots: all
	@scripts/install-packages build test pictures
	PYTHONPATH=tests/e2e $(call venv_bin,screenshots)/python scripts/screenshots.py \
		--pytop $(BUILD)/pytop screenshots
