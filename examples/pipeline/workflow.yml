# Copy this to .github/workflows/deploy.yml. Set the first five variables, and put ekstoken's
# repository in place of OWNER/REPO.
name: Deploy

on:
  pull_request:
    paths: ["app/**"]
  push:
    branches: [main]
    paths: ["app/**"]
  workflow_dispatch:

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
  contents: read
  id-token: write

# Runs on main take turns, and no apply is cancelled half-way.
concurrency:
  group: deploy-${{ github.ref }}
  cancel-in-progress: false

defaults:
  run:
    working-directory: app

jobs:
  plan:
    # A pull request from a fork gets no OIDC token.
    if: ${{ !github.event.pull_request.head.repo.fork }}
    runs-on: ubuntu-24.04
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - uses: OWNER/REPO@v0.2.0
      - name: Give the backend and the AWS provider the phase's role
        run: |
          mkdir -p ~/.aws
          printf '[default]\ncredential_process = ekstoken credentials\n' >~/.aws/config
      - run: ekstoken terraform check --fail-on warning --output github
      - run: ekstoken doctor --cluster-name "$TF_VAR_cluster_name"
      - run: terraform init -backend-config "bucket=$STATE_BUCKET"
      # The plan role cannot write the state's lock. An apply refuses a plan that has gone stale.
      - run: terraform plan -lock=false -out tfplan
      - run: ekstoken scan tfplan --output github
      # A plan holds the whole state, and whoever can read the repository can download it.
      - if: github.ref == 'refs/heads/main'
        uses: actions/upload-artifact@v7
        with:
          name: tfplan
          path: app/tfplan
          retention-days: 1

  apply:
    if: github.ref == 'refs/heads/main'
    needs: plan
    # Only a job in this environment can assume ci-apply. Its reviewers approve the plan.
    environment: production
    runs-on: ubuntu-24.04
    env:
      # With this, `terraform init` gets the apply role too.
      EKSTOKEN_PHASE: apply
    steps:
      - uses: actions/checkout@v7
        with:
          persist-credentials: false
      - uses: hashicorp/setup-terraform@v3
        with:
          terraform_version: 1.15.5
          terraform_wrapper: false
      - uses: OWNER/REPO@v0.2.0
      - uses: actions/download-artifact@v8
        with:
          name: tfplan
          path: app
      - name: Give the backend and the AWS provider the phase's role
        run: |
          mkdir -p ~/.aws
          printf '[default]\ncredential_process = ekstoken credentials\n' >~/.aws/config
      - run: terraform init -backend-config "bucket=$STATE_BUCKET"
      - run: terraform apply tfplan
