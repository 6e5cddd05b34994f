export TOOLS ?= $(or $(XDG_CACHE_HOME),$(HOME)/.cache)/deskbox-tools
export PATH := $(PATH):$(TOOLS)/python/bin:$(TOOLS)/clients/node_modules/.bin:$(TOOLS)/grpcurl/bin:$(TOOLS)/docker-compose/bin
export DESKBOX_PEERS := $(TOOLS)/peers
export RUFF_NO_CACHE := true
TARGET := $(abspath $(or $(CARGO_TARGET_DIR),target))

# Tests make namespaces and act as other users, so they run as root. Cargo itself does not.
ifneq ($(shell id -u),0)
AS_ROOT := --config 'target."cfg(unix)".runner = ["sudo", "--preserve-env=DESKBOX_TEST_FULL,DESKBOX_TEST_WAYLAND,DESKBOX_PEERS,DESKBOX_DIST", "env", "PATH=$(PATH)"]'
endif

.PHONY: build install demo dist packages typescript test test-wayland test-desktops test-engines test-microvm test-kubernetes test-clouds test-live test-installs test-full check-macos generate lint bench

build:
	cargo build --release --locked

install:
	scripts/install-tools run
	cargo install --locked --path orchestrator/cli

demo:
	scripts/install-tools run
	$(MAKE) --no-print-directory build
	PATH="$(TARGET)/release:$$PATH" scripts/demo demo.png

# The release archive, its install script, the wheel and the npm package, for this machine.
dist: build
	rm -rf dist
	scripts/package archive "$(TARGET)/release" dist
	$(MAKE) --no-print-directory packages

# A wheel for each archive in dist, and one npm package for all of them.
packages: typescript
	for archive in dist/*.tar.gz; do scripts/package wheel "$$archive" dist || exit; done
	scripts/package npm dist/*.tar.gz dist

typescript:
	scripts/install-tools clients
	$(TOOLS)/clients/node_modules/.bin/tsc --project sdk/typescript

# ONLY=word runs the tests, or the benchmark's sections, that are named so. A panic is printed beside its test.
test: typescript
	scripts/install-tools test
	cargo $(AS_ROOT) test --locked --workspace --no-fail-fast -- --no-capture $(ONLY)

# The tests of desktops, elements and viewers again, on Wayland boxes.
ON_BOTH_DISPLAYS := batches:: browser:: clipboard:: healing:: keyboard:: pages:: pointer:: recording:: screen:: \
	secrets:: settling:: tabs:: takeover:: viewing:: widgets:: windows:: clients::the_viewer
test-wayland: typescript
	scripts/install-tools test
	DESKBOX_TEST_WAYLAND=1 cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture $(or $(ONLY),$(ON_BOTH_DISPLAYS))

# `attach` on GNOME, KDE and labwc, which take an image of their own.
test-desktops:
	scripts/install-tools test
	cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture --ignored $(or $(ONLY),attached::desktops::)

CLOUDS := ::e2b:: ::daytona:: ::vercel:: ::modal:: clouds::

# These start a Docker and a Podman of their own, in namespaces of their own.
test-engines:
	scripts/install-tools engines
	cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture --ignored $(ONLY) \
		--skip kubernetes:: --skip ::microvm:: --skip ::rootless:: --skip machines:: --skip nested:: --skip attached:: \
		$(addprefix --skip ,$(CLOUDS)) --skip live::

# Under emulation, so that it needs no KVM. The conformance suite and `nested` are slow there.
test-microvm:
	scripts/install-tools microvm
	cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture --ignored $(or $(ONLY),::microvm:: machines:: attached::devices:: nested::)

# Each starts a cluster of one node, and installs the chart on it.
test-kubernetes:
	scripts/install-tools kubernetes
	cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture --ignored $(or $(ONLY),kubernetes::)

# Each starts a stand-in for one vendor. No vendor is reached.
test-clouds:
	scripts/install-tools clouds
	cargo $(AS_ROOT) test --locked --workspace --test e2e -- --no-capture --ignored $(or $(ONLY),$(CLOUDS))

# A box at a real vendor, which charges for it. ONLY names the provider, whose key is in its usual variable.
test-live:
	scripts/install-tools test
	DESKBOX_TEST_LIVE=1 cargo test --locked --workspace --test e2e -- --no-capture --ignored live::$(ONLY)

# `make test` packs its debug build. This tries the real packages, and an install from the last commit.
test-installs: dist
	cargo install --locked --force --git "file://$(CURDIR)" --root "$(TOOLS)/from-git"
	DESKBOX_DIST="$(CURDIR)/dist" $(MAKE) --no-print-directory test ONLY=installs::

test-full:
	DESKBOX_TEST_FULL=1 $(MAKE) --no-print-directory test test-wayland test-engines
	$(MAKE) --no-print-directory test-desktops test-microvm test-kubernetes test-clouds test-installs check-macos

check-macos:
	scripts/check-macos

generate:
	DESKBOX_GENERATE=1 cargo test --locked --workspace --lib generated_files_are_fresh

lint: typescript
	scripts/install-tools test
	cargo fmt --all --check
	cargo clippy --locked --workspace --all-targets -- -D warnings
	ruff check .
	ruff format --check .
	cd sdk/python && $(TOOLS)/python/bin/mypy --cache-dir $(TOOLS)/mypy
	$(TOOLS)/clients/node_modules/.bin/tsc --project sdk/typescript/examples
	biome lint --error-on-warnings .

bench: typescript
	scripts/install-tools bench
	cargo $(AS_ROOT) bench --locked --workspace --bench peers -- $(ONLY)
