name: Release

on:
  push:
    tags: ["v*"]

permissions:
  contents: read

defaults:
  run:
    shell: bash

jobs:
  checks:
    uses: ./.github/workflows/pull-request.yml

  advisories:
    uses: ./.github/workflows/advisories.yml

  release-checks:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - run: .github/scripts/use-tested-rust x86_64-unknown-linux-gnu
      - run: .github/scripts/as-root .ci/release

  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-gnu }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-gnu }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15-intel, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-gnu }
    runs-on: ${{ matrix.runner }}
    timeout-minutes: 90
    permissions:
      contents: read
      id-token: write
      attestations: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - name: Check that the tag names this version
        run: grep -F "version = \"${GITHUB_REF_NAME#v}\"" <(grep '^version' Cargo.toml)
      - run: .github/scripts/use-tested-rust ${{ matrix.target }}

      - name: Build on Debian, and run each package
        if: runner.os == 'Linux'
        run: |
          docker build -f packaging/Dockerfile --target packages --output target/dist .
          sudo apt-get update
          sudo apt-get install -y rpm dbus gnome-keyring libsecret-tools keyutils qemu-user-static
          sudo packaging/try "$RUNNER_TEMP/packages"
      - name: Build, and run the package
        if: runner.os != 'Linux'
        run: |
          packaging/build
          packaging/try "$(mktemp -d)"

      # The real clients are pinned for x86-64 Linux only.
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        if: matrix.target == 'x86_64-unknown-linux-gnu'
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Test these packages with real clients
        if: matrix.target == 'x86_64-unknown-linux-gnu'
        run: .github/scripts/as-root packaging/check built

      # Every public repository on github.com has attestations. A private one needs GitHub Enterprise Cloud.
      - uses: actions/attest-build-provenance@a2bbfa25375fe432b6a289bc6b6cd05ecd0c4c32 # v4.1.0
        continue-on-error: ${{ github.event.repository.private || github.server_url != 'https://github.com' }}
        with:
          subject-path: target/dist/ekstoken*
      - uses: actions/upload-artifact@bbbca2ddaa5d8feaa63e36b76fdaad77386f024f # v7.0.0
        with:
          name: ${{ matrix.target }}
          path: target/dist/ekstoken*

  publish:
    needs: [checks, advisories, release-checks, build]
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: actions/download-artifact@3e5f45b2cfb9172054b4087a40e8e0b5a5461e7c # v8.0.1
        with:
          path: dist
          merge-multiple: true
      - name: Publish the packages, their checksums and the Homebrew formula
        working-directory: dist
        env:
          GH_TOKEN: ${{ github.token }}
          GH_REPO: ${{ github.repository }}
        run: |
          home=$GITHUB_SERVER_URL/$GITHUB_REPOSITORY
          sha256sum ekstoken* >SHA256SUMS
          ../packaging/homebrew-formula SHA256SUMS "$home" "$home/releases/download/$GITHUB_REF_NAME" >ekstoken.rb
          gh release create "$GITHUB_REF_NAME" --verify-tag --generate-notes ./*
