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
  build:
    strategy:
      matrix:
        include:
          - { runner: ubuntu-24.04, target: x86_64-unknown-linux-musl }
          - { runner: ubuntu-24.04-arm, target: aarch64-unknown-linux-musl }
          - { runner: macos-15, target: aarch64-apple-darwin }
          - { runner: macos-15, target: x86_64-apple-darwin }
          - { runner: windows-2025, target: x86_64-pc-windows-msvc }
    runs-on: ${{ matrix.runner }}
    env:
      TARGET: ${{ matrix.target }}
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - name: Check that the tag names this version
        run: grep -F "version = \"${GITHUB_REF_NAME#v}\"" <(grep '^version' Cargo.toml)
      - name: Install the Linux build tools
        if: runner.os == 'Linux'
        run: |
          sudo apt-get update
          sudo apt-get install -y musl-tools valgrind
          echo "CC_${TARGET//-/_}=musl-gcc" >>"$GITHUB_ENV"
      - name: Let the Intel binary run
        if: matrix.target == 'x86_64-apple-darwin'
        run: sudo softwareupdate --install-rosetta --agree-to-license
      - name: Build
        run: |
          rustup toolchain install stable --profile minimal --target "$TARGET"
          RUSTUP_TOOLCHAIN=stable packaging/build "$TARGET"
      - name: Sign a token with the packaged binary
        env:
          AWS_ACCESS_KEY_ID: AKIAIOSFODNN7EXAMPLE
          AWS_SECRET_ACCESS_KEY: made-up
        run: |
          mkdir unpacked
          tar -xzf target/dist/*.tar.gz -C unpacked --strip-components 1
          unpacked/ekstoken token --cluster-name test --region eu-west-1 | grep -c k8s-aws-v1
      - uses: actions/upload-artifact@v4
        with:
          name: ${{ matrix.target }}
          path: target/dist/ekstoken*

  publish:
    needs: build
    runs-on: ubuntu-24.04
    permissions:
      contents: write
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/download-artifact@v4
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
