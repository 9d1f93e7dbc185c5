# Gates each pull request against the committed baseline, with research.toml and gate.toml.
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
    defaults:
      run:
        working-directory: %%folder
    steps:
      - uses: actions/checkout@v4
        with:
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.11"

      - name: Install
        env:
          # Where pip finds research-system, such as git+https://HOST/PATH@COMMIT. The repository
          # variable wins.
          SOURCE: ${{ vars.RESEARCH_SYSTEM_URL }}
          INSTALLED_FROM: %%source
        run: |
          url=${SOURCE:-$INSTALLED_FROM}
          extra=
          if grep -q '"name": "nli"' baseline/manifest.json; then extra='[local]'; fi
          pip install "research-system$extra @ ${url:?set the repository variable RESEARCH_SYSTEM_URL}"
          if [ -f requirements.txt ]; then pip install -r requirements.txt; fi

      # A fork gets no secret. The gate then replays the baseline's recording, and a change that
      # needs a new call is inconclusive. A hosted judge needs its key, so for forks make the
      # baseline with --judge nli.
      - name: Gate
        env:
          ANTHROPIC_API_KEY: ${{ secrets.ANTHROPIC_API_KEY }}
          GEMINI_API_KEY: ${{ secrets.GEMINI_API_KEY }}
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}
        run: >
          research gate --baseline baseline --out runs/ci/run
          --markdown runs/ci/verdict.md --junit runs/ci/junit.xml

      - name: Job summary
        if: ${{ !cancelled() }}
        run: if [ -f runs/ci/verdict.md ]; then cat runs/ci/verdict.md >> "$GITHUB_STEP_SUMMARY"; fi
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: gate
          path: %%results
