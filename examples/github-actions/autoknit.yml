# Turns an issue into a pull request when it gets the label `autoknit`. Copy it to .github/workflows/.
# It passes actionlint, and has NOT been run on GitHub. docs/pull-requests.md says what it needs.
#
# Anyone can write an issue, so none of its text goes into a script here. autoknit reads it by its number.
name: autoknit

on:
  issues:
    types: [labeled]

permissions: {}

defaults:
  run:
    shell: bash

jobs:
  pull-request:
    # Only those with triage access or more can add a label, unless an issue template adds it for them.
    if: github.event.label.name == 'autoknit'
    runs-on: ubuntu-24.04
    timeout-minutes: 90
    concurrency: autoknit-${{ github.event.issue.number }}
    permissions:
      contents: write
      issues: read
      pull-requests: write
    env:
      ISSUE: ${{ github.event.issue.number }}
    steps:
      - name: Require that whoever added the label can push
        env:
          GH_TOKEN: ${{ github.token }}
          SENDER: ${{ github.event.sender.login }}
        run: |
          permission=$(gh api "repos/$GITHUB_REPOSITORY/collaborators/$SENDER/permission" --jq .permission)
          [[ $permission == admin || $permission == write ]]

      - name: Install the sandbox and autoknit
        # autoknit is on no package index, so it is built from the git repository and the commit that you name.
        env:
          SOURCE: ${{ vars.AUTOKNIT_GIT_URL }}
          COMMIT: ${{ vars.AUTOKNIT_GIT_COMMIT }}
        run: |
          sudo apt-get update
          sudo apt-get install --yes bubblewrap
          sudo sysctl -w kernel.apparmor_restrict_unprivileged_userns=0
          rustup toolchain install 1.95 --profile minimal
          cargo +1.95 install --locked --git "${SOURCE:?}" --rev "${COMMIT:?}" autoknit

      - uses: actions/checkout@v5
        with:
          fetch-depth: 0
          persist-credentials: false

      # Set up your project's own toolchain here, if the runner lacks it.

      - name: Plan
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
          GH_TOKEN: ${{ github.token }}
        run: |
          # What autoknit prints quotes the issue, and the runner must not take that for its own commands.
          echo "::stop-commands::$(openssl rand -hex 16)"
          autoknit doctor --fix
          autoknit change --issue "$ISSUE" "$RUNNER_TEMP/task" --repo . --plan-only --max-tokens 500000

      - name: Require that the issue is as it was when it was labelled
        env:
          GH_TOKEN: ${{ github.token }}
          LABELLED_AT: ${{ github.event.issue.updated_at }}
          QUERY: |
            query($owner: String!, $name: String!, $number: Int!, $endCursor: String) {
              repository(owner: $owner, name: $name) { issue(number: $number) {
                updatedAt
                comments(first: 100, after: $endCursor) { nodes { updatedAt } pageInfo { hasNextPage endCursor } }
              } }
            }
        run: |
          latest=$(gh api graphql --paginate -f query="$QUERY" -F number="$ISSUE" \
            -f owner="$GITHUB_REPOSITORY_OWNER" -f name="${GITHUB_REPOSITORY#*/}" \
            --jq '.data.repository.issue | .updatedAt, .comments.nodes[].updatedAt' | sort | tail -n 1)
          if [[ -z $latest || $latest > $LABELLED_AT ]]; then
            echo "The issue has changed since it was labelled. Read it again, and add the label anew."
            exit 1
          fi

      - name: Build, without GitHub's token
        env:
          DEEPSEEK_API_KEY: ${{ secrets.DEEPSEEK_API_KEY }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          git config user.name "github-actions[bot]"
          git config user.email "41898282+github-actions[bot]@users.noreply.github.com"
          autoknit run "$RUNNER_TEMP/task"

      - name: Open the pull request, without the model's key
        env:
          GH_TOKEN: ${{ github.token }}
        run: |
          echo "::stop-commands::$(openssl rand -hex 16)"
          gh auth setup-git
          autoknit pr "$RUNNER_TEMP/task" --closes "$ISSUE"
