name: Nightly

on:
  schedule:
    - cron: "23 3 * * *"
  workflow_dispatch:

permissions:
  contents: read

concurrency: nightly

defaults:
  run:
    shell: bash # with pipefail, so that a regression fails its step

jobs:
  nightly:
    runs-on: ubuntu-latest
    timeout-minutes: 330
    permissions:
      contents: read
      actions: read # to fetch an earlier night's artifact
    outputs:
      report: ${{ steps.summary.outcome }}
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: actions/setup-python@v7
        with:
          python-version-file: .python-version
      - run: python -m pip install nox uv .

      # No key matches exactly, so this restores the latest one with the prefix.
      - name: Fetch the previous night
        uses: actions/cache/restore@v6
        with:
          path: reports/previous
          key: nightly-results-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: nightly-results-

      # A cache is dropped after 7 days without use. An artifact from a fork is not to be trusted.
      - name: Without a cache, fetch this branch's latest copy of it
        id: fetched
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          if [ ! -f reports/previous/results.json ]; then
            run=$(gh api "repos/$GITHUB_REPOSITORY/actions/artifacts?name=nightly-history&per_page=100" |
              jq '[.artifacts[] | select(.expired | not) | .workflow_run
                | select(.head_branch == env.GITHUB_REF_NAME and .head_repository_id == .repository_id)
                | .id] | max // empty')
            if [ -n "$run" ]; then
              rm -rf reports/previous
              gh run download "$run" --repo "$GITHUB_REPOSITORY" --name nightly-history --dir reports/previous
            fi
          fi

      # Its own limit leaves time for the steps below.
      - name: Check the claims
        run: nox -s nightly -- --claims-memory=reports/previous/failing-cases
        timeout-minutes: 300

      - name: Compare with the previous night
        if: ${{ !cancelled() && hashFiles('reports/latest/results.json') != '' }}
        run: |
          printf '# Since the previous night\n\n' >> "$GITHUB_STEP_SUMMARY"
          if [ -f reports/previous/results.json ]; then
            statclaims compare reports/previous reports/latest 2>&1 |
              tee reports/latest/changes.txt | sed 's/^/    /' | tee -a "$GITHUB_STEP_SUMMARY"
          else
            echo "There are no earlier results, so the history begins tonight." >> "$GITHUB_STEP_SUMMARY"
          fi

      - name: Add tonight to the history
        id: history
        if: ${{ !cancelled() && hashFiles('reports/latest/results.json') != '' }}
        run: |
          if [ -f reports/previous/results.json ]; then
            statclaims report reports/latest --history reports/previous
          else
            statclaims report reports/latest --history
          fi
          install -D -m 644 reports/latest/results.json reports/previous/results.json

      - name: Write the job summary
        id: summary
        if: ${{ !cancelled() && hashFiles('reports/latest/summary.md') != '' }}
        run: cat reports/latest/summary.md >> "$GITHUB_STEP_SUMMARY"

      # Even a night without results may have found a failing case.
      - name: Keep the history and the failing cases
        uses: actions/cache/save@v6
        if: ${{ !cancelled() && steps.fetched.outcome == 'success' }}
        with:
          path: reports/previous
          key: nightly-results-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Keep a copy that outlasts the cache
        uses: actions/upload-artifact@v7
        if: ${{ !cancelled() && steps.history.outcome == 'success' }}
        with:
          name: nightly-history
          path: reports/previous
          overwrite: true

      - name: Keep the report
        uses: actions/upload-artifact@v7
        if: ${{ !cancelled() }}
        with:
          name: nightly-report
          path: reports/latest
          overwrite: true

  # Off until the repository variable PUBLISH_CLAIMS is "true" and the source of Pages is "GitHub
  # Actions". It replaces the whole Pages site, and publishes a failing night too.
  publish:
    needs: nightly
    if: >-
      !cancelled() && vars.PUBLISH_CLAIMS == 'true' && needs.nightly.outputs.report == 'success'
      && (github.event_name == 'schedule' || github.ref_name == github.event.repository.default_branch)
    runs-on: ubuntu-latest
    timeout-minutes: 15
    permissions:
      pages: write
      id-token: write
    environment:
      name: github-pages
      url: ${{ steps.deploy.outputs.page_url }}
    steps:
      - uses: actions/download-artifact@v8
        with:
          name: nightly-report
          path: report
      - name: Take only what is fit to publish
        run: install -D -m 644 -t site report/{index.html,badge.svg,summary.md,results.json}
      - uses: actions/upload-pages-artifact@v5
        with:
          name: pages-${{ github.run_attempt }}
          path: site
      - uses: actions/deploy-pages@v5
        id: deploy
        with:
          artifact_name: pages-${{ github.run_attempt }}
