# Copy to .github/workflows/changeover.yml in a project that has changeover among its dev dependencies.
name: Changeover

on:
  pull_request:
  # A run on main stores the baseline's results, so that a pull request pays only for its own side.
  push:
    branches: [main]

permissions:
  contents: read
  pull-requests: write

concurrency:
  group: changeover-${{ github.ref }}
  cancel-in-progress: true

jobs:
  gate:
    runs-on: ubuntu-latest
    steps:
      - uses: actions/checkout@v4
        with:
          # A pull request is checked out as a merge commit, whose first parent is the base.
          fetch-depth: 2
          persist-credentials: false
      - uses: actions/setup-node@v4
        with:
          node-version: 22
          cache: npm
      - run: npm ci

      - uses: actions/cache/restore@v4
        with:
          path: .changeover/cache
          key: changeover-${{ github.run_id }}-${{ github.run_attempt }}
          restore-keys: changeover-

      - name: Gate the change
        if: github.event_name == 'pull_request'
        run: npx changeover gate --base HEAD^1 --markdown "$RUNNER_TEMP/gate.md"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      - name: Store the baseline's results
        if: github.event_name == 'push'
        run: npx changeover eval --out "$RUNNER_TEMP/results.json"
        env:
          OPENAI_API_KEY: ${{ secrets.OPENAI_API_KEY }}

      # Also after a failure, so that running the job again gives the same verdict and costs nothing.
      - uses: actions/cache/save@v4
        if: always()
        with:
          path: .changeover/cache
          key: changeover-${{ github.run_id }}-${{ github.run_attempt }}

      - name: Comment on the pull request
        if: ${{ !cancelled() && github.event.pull_request.head.repo.full_name == github.repository }}
        run: |
          if [ -s "$RUNNER_TEMP/gate.md" ]; then
            gh pr comment "$NUMBER" --body-file "$RUNNER_TEMP/gate.md" --edit-last --create-if-none
          fi
        env:
          GH_TOKEN: ${{ github.token }}
          NUMBER: ${{ github.event.number }}
