name: Advisories

on:
  schedule:
    - cron: "17 5 * * 1"
  # A release starts with this check too.
  workflow_call:

permissions:
  contents: read

jobs:
  advisories:
    runs-on: ubuntu-24.04
    timeout-minutes: 15
    steps:
      - uses: actions/checkout@3d3c42e5aac5ba805825da76410c181273ba90b1 # v7.0.1
        with:
          persist-credentials: false
      - uses: mamba-org/setup-micromamba@d7c9bd84e824b79d2af72a2d4196c7f4300d3476 # v3.0.0
        with:
          micromamba-binary-path: ${{ runner.temp }}/bin/micromamba
          init-shell: none
      - run: .github/scripts/use-tested-rust x86_64-unknown-linux-gnu
      - run: micromamba create --yes --prefix "$RUNNER_TEMP/deny" --channel conda-forge cargo-deny=0.19.0
      - run: '"$RUNNER_TEMP/deny/bin/cargo-deny" --locked check advisories'
