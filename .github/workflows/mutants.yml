name: Mutants

on:
  schedule:
    - cron: "41 4 * * 1"
  workflow_dispatch:

permissions:
  contents: read

concurrency: mutants

jobs:
  mutants:
    runs-on: ubuntu-latest
    timeout-minutes: 120
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install nox uv

      # Its own limit leaves time for the steps below.
      - run: nox -s mutants
        timeout-minutes: 105

      - name: Write the job summary
        if: ${{ !cancelled() && hashFiles('reports/latest/summary.md') != '' }}
        run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"

      - name: Keep the report
        uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: mutants-report
          path: reports/latest
          overwrite: true
          retention-days: 90
