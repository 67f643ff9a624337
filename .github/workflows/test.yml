name: Test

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
  test:
    runs-on: ubuntu-24.04
    timeout-minutes: 30
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
          cache: pip
          cache-dependency-path: constraints.txt
      - name: Install PyTorch without CUDA's gigabytes
        run: |
          python -m venv .venv
          pipx run uv pip install --python .venv --torch-backend cpu --constraint constraints.txt torch
      - name: Install the viewer's checks
        working-directory: viewer
        run: npm install --no-audit --no-fund --ignore-scripts
      - name: Allow the namespaces that Ray's and DDP's tests run in
        run: sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
      - name: Install Chromium, for the viewer's tests
        run: |
          .venv/bin/pip install --constraint constraints.txt playwright
          .venv/bin/playwright install --with-deps --no-shell chromium
          mkdir -p "$RUNNER_TEMP/bin"
          ln -s "$(find ~/.cache/ms-playwright -type f -name chrome)" "$RUNNER_TEMP/bin/chromium"
          echo "$RUNNER_TEMP/bin" >> "$GITHUB_PATH"
      - name: Keep DINOv2 between runs
        uses: actions/cache@v4
        with:
          path: ~/.cache/huggingface
          key: dinov2-small
      - run: make test
        env:
          WHOLEROOM_CI: "1"  # a test that lacks DINOv2, Chromium or Node's packages fails, and does not skip
