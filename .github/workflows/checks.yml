name: Checks

on:
  push:
    branches: [main]
  pull_request:

permissions:
  contents: read

concurrency:
  group: ${{ github.workflow }}-${{ github.ref }}
  cancel-in-progress: ${{ github.event_name == 'pull_request' }}

jobs:
  nox:
    name: ${{ matrix.session }} (${{ matrix.os }})
    runs-on: ${{ matrix.os }}
    timeout-minutes: 60
    strategy:
      fail-fast: false
      matrix:
        session: [tests, lowest, lint, types, docs, claims, coverage]
        os: [ubuntu-latest]
        include:
          - { session: tests, os: windows-latest }
          - { session: tests, os: macos-latest }
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install nox uv
      - run: nox -s ${{ matrix.session }}
      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/latest/summary.md') != '' }}
        shell: bash
        run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && hashFiles('reports/latest/results.json') != '' }}
        with:
          name: report-${{ matrix.session }}-${{ matrix.os }}
          path: reports/latest
          overwrite: true
      - uses: actions/upload-artifact@v7
        if: ${{ matrix.session == 'docs' }}
        with:
          name: site
          path: build/site
          overwrite: true

  browser:
    runs-on: ubuntu-latest
    container: python:3.15-trixie # for Debian's Chromium
    timeout-minutes: 20
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - run: apt-get update && apt-get install -y --no-install-recommends chromium fonts-liberation
      - run: python -m pip install nox uv
      - run: nox -s browser
