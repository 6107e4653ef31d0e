# Copy this to .github/workflows/deploy.yml. Set the first five variables, and put ekstoken's
# repository in place of OWNER/REPO.
name: Deploy

on:
  pull_request:
    paths: ["app/**"]
  push:
    branches: [main]
    paths: ["app/**"]
  # Only a person starts a job that writes. Start it on main: AWS trusts no other branch.
  workflow_dispatch:
    inputs:
      command:
        type: choice
        options: [plan, apply, destroy, import, state]
      arguments:
        description: "apply: the plan's run ID. destroy: the cluster's name. import, state: their arguments"

env:
  AWS_REGION: eu-west-1
  STATE_BUCKET: example-terraform-state
  TF_VAR_cluster_name: prod
  EKSTOKEN_PLAN_ROLE: arn:aws:iam::111122223333:role/ci-plan
  EKSTOKEN_APPLY_ROLE: arn:aws:iam::111122223333:role/ci-apply
  EKSTOKEN_OIDC: github
  EKSTOKEN_SESSION_NAME: run-${{ github.run_id }}
  TF_IN_AUTOMATION: "1"
  TF_INPUT: "0"

permissions:
  actions: read
  contents: read
  id-token: write

defaults:
  run:
    shell: bash
    working-directory: app

jobs:
  plan:
    # A pull request from a fork gets no OIDC token.
    if: ${{ (!inputs.command || inputs.command == 'plan') && !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-24.04
    env:
      EKSTOKEN_PHASE: plan
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - uses: OWNER/REPO@v0.3.0
      - run: ekstoken terraform check --fail-on warning --output github
      - run: ekstoken doctor --cluster-name "$TF_VAR_cluster_name"
      - run: ekstoken exec -- terraform init -backend-config "bucket=$STATE_BUCKET"
      # The plan role cannot write the state's lock. An apply refuses a plan that has gone stale.
      - run: ekstoken exec -- terraform plan -lock=false -out tfplan
      - run: ekstoken scan tfplan --output github
      - name: Show the approver who will sign, and what will change
        run: |
          {
            echo "A plan of main is applied by running this workflow with apply and $GITHUB_RUN_ID."
            echo '```'
            ekstoken scan tfplan
            ekstoken exec -- terraform show -no-color tfplan
            echo '```'
          } >>"$GITHUB_STEP_SUMMARY"
      # A plan holds the whole state, and whoever can read the repository can download it.
      - if: github.ref == 'refs/heads/main'
        uses: actions/upload-artifact@v7
        with:
          name: tfplan
          path: app/tfplan
          retention-days: 1

  apply:
    if: inputs.command == 'apply'
    # environment: production
    concurrency: write
    runs-on: ubuntu-24.04
    env:
      # With this, `terraform init` gets the apply role too.
      EKSTOKEN_PHASE: apply
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - uses: OWNER/REPO@v0.3.0
      # A pull request can upload any file as a plan.
      - name: Check that the plan is of this commit, and from no pull request
        env:
          GH_TOKEN: ${{ github.token }}
          PLAN_RUN: ${{ inputs.arguments }}
        run: |
          made_by=$(gh run view "$PLAN_RUN" --json event,headSha --jq '.event + " " + .headSha')
          if [[ $made_by != "push $GITHUB_SHA" && $made_by != "workflow_dispatch $GITHUB_SHA" ]]; then
            echo "::error::That run did not plan the current commit of main. Run this workflow with plan."
            exit 1
          fi
      - uses: actions/download-artifact@v8
        with:
          name: tfplan
          path: app
          run-id: ${{ inputs.arguments }}
          github-token: ${{ github.token }}
      - run: ekstoken exec -- terraform init -backend-config "bucket=$STATE_BUCKET"
      - run: ekstoken exec -- terraform apply tfplan

  manual:
    if: contains(fromJSON('["destroy", "import", "state"]'), inputs.command)
    # environment: production
    concurrency: write
    runs-on: ubuntu-24.04
    env:
      EKSTOKEN_PHASE: apply
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v4
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - uses: OWNER/REPO@v0.3.0
      - run: ekstoken exec -- terraform init -backend-config "bucket=$STATE_BUCKET"
      # `state pull` and `state show` are left out, since they would print secrets to the log.
      - name: Run the command
        env:
          COMMAND: ${{ inputs.command }}
          ARGUMENTS: ${{ inputs.arguments }}
        run: |
          read -ra words <<<"$ARGUMENTS"
          case "$COMMAND $ARGUMENTS" in
            "destroy $TF_VAR_cluster_name") ekstoken exec -- terraform destroy -auto-approve ;;
            "import "* | "state list"* | "state mv "* | "state rm "*) ekstoken exec -- terraform "$COMMAND" "${words[@]}" ;;
            *)
              echo "::error::destroy takes the cluster's name, and state takes list, mv or rm."
              exit 1
              ;;
          esac
