# docs/contributing.md describes these targets.

BIN := .venv/bin
export PATH := $(CURDIR)/$(BIN):$(PATH)
# The tests start hundreds of processes, and each would compile every module afresh.
unexport PYTHONDONTWRITEBYTECODE

WORKERS ?= 2

.NOTPARALLEL:
.PHONY: install run test test-slow lint format test-core test-python device fuzz tools wheel lock clean

install:
	@scripts/install.sh build runtime dev

run:
	@scripts/install.sh build runtime
	@scripts/run.sh $(ARGS)

test: override ARGS += -m "not slow"
test: lint test-core test-python

test-slow: install tools
	$(BIN)/pytest --numprocesses $(WORKERS) -m slow $(ARGS)

lint: install
	$(BIN)/ruff check --output-format concise
	$(BIN)/ruff format --check
	$(BIN)/mypy
	$(BIN)/lint-imports

format: install
	$(BIN)/ruff check --fix-only
	$(BIN)/ruff format

test-core: install
	$(BIN)/cmake -S core -B build/core-tests -G Ninja -DHASHROOT_WERROR=ON -DHASHROOT_SANITIZE=ON
	$(BIN)/cmake --build build/core-tests
	$(BIN)/ctest --test-dir build/core-tests --parallel $(WORKERS) --output-on-failure --no-tests=error

test-python: install tools
	$(BIN)/pytest --numprocesses $(WORKERS) $(ARGS)

.PHONY: test-lowest test-peers

test-lowest: install tools
	scripts/test-lowest.sh $(ARGS)

test-peers: install tools
	@scripts/install-peers.sh
	$(BIN)/pytest tests/peers $(ARGS)

.PHONY: torture torture-cluster torture-safeguards

torture: install tools
	$(BIN)/python -m tests.torture full $(ARGS)
	$(BIN)/python -m tests.torture full --firmware $(ARGS)
	$(BIN)/python -m tests.torture layered $(ARGS)

torture-cluster: install tools
	$(BIN)/python -m tests.torture cluster $(ARGS)

torture-safeguards: install tools
	$(BIN)/python -m tests.torture safeguards $(ARGS)

.PHONY: bench paper

# ARGS names the benchmarks to run. Its other words are their options.
BENCHES := core service scale limits
CHOSEN = $(or $(filter $(BENCHES),$(ARGS)),$(BENCHES))

bench:
	@$(MAKE) --no-print-directory install tools >&2
	@$(if $(filter service,$(CHOSEN)),scripts/bench-peers.sh >&2)
	@set -e; for each in $(CHOSEN); do \
	  $(BIN)/python -m bench.$$each $(filter-out $(BENCHES),$(ARGS)); \
	done

paper:
	@scripts/install.sh build runtime >&2
	@$(BIN)/python -m bench.paper $(ARGS)

device:
	$(MAKE) -C core/device

.PHONY: firmware boot

firmware:
	@$(MAKE) --no-print-directory -f core/device/bootloader/Makefile app

boot:
	@$(MAKE) --no-print-directory -f core/device/bootloader/Makefile boot

.PHONY: test-arm

test-arm: install
	@command -v aarch64-linux-gnu-gcc >/dev/null && command -v qemu-aarch64 >/dev/null || { \
	  echo "error: install the system packages gcc-aarch64-linux-gnu, libc6-dev-arm64-cross and qemu-user." >&2; \
	  exit 1; }
	$(BIN)/cmake -S core -B build/core-arm -G Ninja -DHASHROOT_WERROR=ON --toolchain $(CURDIR)/core/tests/aarch64.cmake
	$(BIN)/cmake --build build/core-arm
	$(BIN)/ctest --test-dir build/core-arm --parallel $(WORKERS) --output-on-failure --no-tests=error

fuzz: install
	core/fuzz/run.sh build/fuzz $(or $(SECONDS_EACH),600) $(ARGS)

.PHONY: fuzz-python

fuzz-python: install
	scripts/fuzz-python.sh $(or $(SECONDS_EACH),600) $(ARGS)

tools:
	@scripts/install.sh build runtime
	@scripts/install-tools.sh

wheel:
	@scripts/install.sh build runtime wheel
	@scripts/wheel.sh

.PHONY: test-wheel test-image

test-wheel: install wheel
	@scripts/test-wheel.sh $(ARGS)

test-image: install tools
	@scripts/test-image.sh $(ARGS)

.PHONY: snapshot

snapshot: install tools
	$(BIN)/python -m tests.compatibility $(ARGS)

lock:
	@scripts/lock.sh $(ARGS)

# Leaves alone any CA that `make run` made here.
clean:
	rm -rf .venv .tools build dist
