# Compares the latest commit with the one of a week before. Hosted runners differ from night to
# night, so both builds are installed and run interleaved, and no stored baseline is used.
name: Nightly latency

on:
  schedule:
    - cron: "17 2 * * *"
  workflow_dispatch:
    inputs:
      against:
        description: The commit or tag to compare with
        required: false

permissions:
  contents: read

jobs:
  regress:
    runs-on: ubuntu-latest
    timeout-minutes: 30
    env:
      FACESIEVE_HOME: ${{ github.workspace }}/.nightly
    steps:
      - uses: actions/checkout@v4
        with:
          fetch-depth: 0
          persist-credentials: false
      - uses: actions/setup-python@v5
        with:
          python-version: "3.12"
      - name: Restore the history and the weights
        uses: actions/cache/restore@v4
        with:
          path: .nightly
          key: latency-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: latency-
      - name: Install both builds
        env:
          AGAINST: ${{ inputs.against }}
        run: |
          first=$(git log --format=%H --diff-filter=A -- bench/timing_process.py | tail -n 1)
          week_old=$(git rev-list -n 1 --before="7 days ago" "$first..HEAD")
          git worktree add --detach -- "$RUNNER_TEMP/source" "${AGAINST:-${week_old:-$first}}"
          python -m venv "$RUNNER_TEMP/old"
          "$RUNNER_TEMP/old/bin/pip" install "$RUNNER_TEMP/source"
          python -m pip install .
          facesieve models fetch yunet
      - name: Compare them
        run: |
          status=0
          facesieve regress --against "$RUNNER_TEMP/old" --label "${GITHUB_SHA::8}" \
            --junit latency.xml --trend latency.html || status=$?
          if [ "$status" -eq 3 ]; then
            echo "::warning::The runner was too noisy to tell."
            status=0
          fi
          exit "$status"
      - name: Keep the history
        if: ${{ !cancelled() }}
        uses: actions/cache/save@v4
        with:
          path: .nightly
          key: latency-${{ github.run_id }}-${{ github.run_attempt }}
      - uses: actions/upload-artifact@v4
        if: ${{ !cancelled() }}
        with:
          name: latency
          path: |
            latency.xml
            latency.html
