# Builds every package for a tag such as v0.1.0, and attaches them to a draft release.
name: release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

env:
  DESKBOX_RELEASES: ${{ github.server_url }}/${{ github.repository }}/releases/download/${{ github.ref_name }}

jobs:
  # The oldest runners, so that the executables need no newer glibc.
  linux:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-22.04, machine: x86_64 }
          - { runner: ubuntu-22.04-arm, machine: aarch64 }
    runs-on: ${{ matrix.runner }}
    steps:
      - uses: actions/checkout@v4
      - run: rustup toolchain install stable --profile minimal && cargo +stable build --release --locked --package deskbox
      - run: test "v$(target/release/deskbox --version | cut -d' ' -f2)" = "$GITHUB_REF_NAME"
      - run: scripts/package archive target/release dist
      - uses: actions/upload-artifact@v4
        with: { name: "linux-${{ matrix.machine }}", path: dist }

  # Boxes are Linux, so these archives take their agent from the Linux build for the same processor.
  macos:
    needs: linux
    strategy:
      matrix:
        include:
          - { runner: macos-15-intel, machine: x86_64 }
          - { runner: macos-15, machine: aarch64 }
    runs-on: ${{ matrix.runner }}
    env:
      MACOSX_DEPLOYMENT_TARGET: "11.0"
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { name: "linux-${{ matrix.machine }}", path: linux }
      - run: rustup toolchain install stable --profile minimal && cargo +stable build --release --locked --bin deskbox
      - run: target/release/deskbox --version
      - run: tar -xzf linux/*.tar.gz -C target/release --strip-components 1 deskbox/deskbox-agent
      - run: scripts/package archive target/release dist
      - uses: actions/upload-artifact@v4
        with: { name: "macos-${{ matrix.machine }}", path: dist }

  publish:
    needs: [linux, macos]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
      - uses: actions/download-artifact@v4
        with: { path: archives }
      - run: mkdir dist && for folder in archives/*; do cp "$folder"/* dist; done
      - uses: actions/setup-node@v4
        with: { node-version: 26 }
      - run: make packages
      - run: gh release create "$GITHUB_REF_NAME" --draft --verify-tag --notes-file CHANGELOG.md dist/*
        env:
          GH_TOKEN: ${{ github.token }}
