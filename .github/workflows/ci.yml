name: CI

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: true

jobs:
  test-and-lint:
    runs-on: ubuntu-latest
    # .ci/run installs Debian's packages, as root. The runner has no GPU, so those tests skip.
    container: debian:12
    timeout-minutes: 45
    steps:
      - name: Install a compiler, and what the next steps need
        run: |
          apt-get update
          apt-get install --yes --no-install-recommends bzip2 ca-certificates curl g++ git make python3
      - uses: actions/checkout@v4
      # With it, tools/dev fetches the CUDA toolkit and the libraries.
      - uses: mamba-org/setup-micromamba@v2
      - run: |
          git config --global --add safe.directory "$GITHUB_WORKSPACE"
          .ci/run
