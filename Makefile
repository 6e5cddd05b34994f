export TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/deskbox-tools
export PATH := $(PATH):$(TOOLS)/python/bin:$(TOOLS)/node/node_modules/.bin:$(TOOLS)/grpcurl/bin:$(TOOLS)/docker-compose/bin
export DESKBOX_PEERS := $(TOOLS)/peers
export RUFF_NO_CACHE := true
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))

# Tests make namespaces and act as other users, so they run as root. Cargo itself does not.
ifneq ($(shell id -u),0)
AS_ROOT := --config 'target."cfg(unix)".runner = ["sudo", "--preserve-env=DESKBOX_TEST_FULL,DESKBOX_PEERS", "env", "PATH=$(PATH)"]'
endif

.PHONY: build install demo test test-engines test-full lint bench

build:
	cargo build --release --locked

install:
	scripts/install-tools run
	cargo install --locked --path orchestrator/cli

demo:
	scripts/install-tools run
	$(MAKE) --no-print-directory build
	PATH="$(TARGET)/release:$$PATH" scripts/demo demo.png

# ONLY=word runs the tests, or the benchmark's sections, that are named so. A panic is printed beside its test.
test:
	scripts/install-tools test
	cargo $(AS_ROOT) test --locked --workspace --no-fail-fast -- --no-capture $(ONLY)

# These start a Docker and a Podman of their own, in namespaces of their own.
test-engines:
	scripts/install-tools engines
	cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture --ignored $(ONLY)

test-full:
	DESKBOX_TEST_FULL=1 $(MAKE) --no-print-directory test test-engines

lint:
	scripts/install-tools test
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	ruff check .
	ruff format --check .
	biome lint --error-on-warnings .

bench:
	scripts/install-tools bench
	cargo $(AS_ROOT) bench --locked --workspace --bench peers -- $(ONLY)
