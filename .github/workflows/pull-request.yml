name: Pull request

on:
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

defaults:
  run:
    shell: bash

jobs:
  check:
    runs-on: ubuntu-24.04
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@v2
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - name: Install the oldest Rust that the crate supports
        run: |
          version=$(sed -n 's/^rust-version = "\(.*\)"$/\1/p' Cargo.toml)
          rustup toolchain install "$version" --profile minimal --component rustfmt,clippy
          echo "RUSTUP_TOOLCHAIN=$version" >>"$GITHUB_ENV"
      # sudo resets the environment, so root is told where the runner's tools are.
      - name: Run every check
        run: |
          sudo -H git config --global --add safe.directory "$GITHUB_WORKSPACE"
          sudo -H env PATH="$RUNNER_TEMP/bin:$PATH" RUSTUP_HOME="$(rustup show home)" \
            RUSTUP_TOOLCHAIN="$RUSTUP_TOOLCHAIN" .ci/run
