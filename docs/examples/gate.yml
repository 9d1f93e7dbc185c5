# Copy to .github/workflows/gate.yml. docs/guides/gate-a-change.md shows how to make a baseline.
name: Gate

# Not pull_request_target: that would give a fork's code your secrets.
on: pull_request

permissions:
  contents: read

concurrency:
  group: gate-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    timeout-minutes: 60
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"
      # If the baseline's judge is nli: pip install ".[local]"
      - run: pip install .

      # A fork gets no secret. The gate then replays the baseline's recording, and a change that
      # needs a new call is inconclusive. A hosted judge needs its key, so for forks make the
      # baseline with --judge nli.
      - name: Gate
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >
          research gate --baseline reports/baseline --max-total-usd 20 --out gate/run
          --markdown gate/verdict.md --junit gate/junit.xml

      - name: Job summary
        if: ${{ !cancelled() && hashFiles('gate/verdict.md') != '' }}
        run: cat gate/verdict.md >> "$GITHUB_STEP_SUMMARY"
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: gate/
