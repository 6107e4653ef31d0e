# The roles ci-plan and ci-apply, and their access to some clusters. An administrator applies this once.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws", version = "~> 6.0" }
  }
}

provider "aws" {
  region = var.region
}

data "aws_caller_identity" "this" {}

data "aws_partition" "this" {}

locals {
  provider_arn = coalesce(var.oidc_provider_arn, one(aws_iam_openid_connect_provider.ci[*].arn))
  prefix       = "arn:${data.aws_partition.this.partition}"
  eks          = "${local.prefix}:eks:${var.region}:${data.aws_caller_identity.this.account_id}"
  bucket       = "${local.prefix}:s3:::${var.state_bucket}"

  # GitHub names a repository in one of two forms. The newer one holds its IDs.
  repositories = var.repository == null ? [] : [
    "repo:${var.repository.owner}/${var.repository.name}",
    "repo:${var.repository.owner}@${var.repository.owner_id}/${var.repository.name}@${var.repository.id}",
  ]

  roles = {
    plan = {
      jobs          = ["pull_request", "ref:refs/heads/main"]
      state_actions = ["s3:GetObject"]
      # AmazonEKSViewPolicy cannot read Secrets, where Helm keeps its releases.
      access_policy = "AmazonEKSAdminViewPolicy"
    }
    apply = {
      # Any job can name an environment, so only one that GitHub protects is a boundary.
      jobs          = [var.environment == null ? "ref:refs/heads/main" : "environment:${var.environment}"]
      state_actions = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
      access_policy = "AmazonEKSClusterAdminPolicy"
    }
  }

  subjects = var.oidc_subjects != null ? var.oidc_subjects : {
    for phase, role in local.roles : phase => [for pair in setproduct(local.repositories, role.jobs) : join(":", pair)]
  }

  access = {
    for pair in setproduct(keys(local.roles), var.cluster_names) : join("/", pair) => { phase = pair[0], cluster = pair[1] }
  }
}

resource "aws_iam_openid_connect_provider" "ci" {
  count          = var.oidc_provider_arn == null ? 1 : 0
  url            = "https://${var.oidc_issuer}"
  client_id_list = [var.oidc_audience]
}

data "aws_iam_policy_document" "trust" {
  for_each = local.roles

  statement {
    actions = ["sts:AssumeRoleWithWebIdentity"]
    principals {
      type        = "Federated"
      identifiers = [local.provider_arn]
    }
    condition {
      test     = "StringEquals"
      variable = "${var.oidc_issuer}:aud"
      values   = [var.oidc_audience]
    }
    condition {
      test     = "StringLike"
      variable = "${var.oidc_issuer}:sub"
      values   = local.subjects[each.key]
    }
  }

  # Pod Identity tags its sessions, and passing the tags on is an action of its own.
  dynamic "statement" {
    for_each = var.runner_role_arns[each.key]
    content {
      actions = ["sts:AssumeRole", "sts:TagSession"]
      principals {
        type        = "AWS"
        identifiers = [statement.value]
      }
    }
  }
}

resource "aws_iam_role" "ci" {
  for_each           = local.roles
  name               = "ci-${each.key}"
  assume_role_policy = data.aws_iam_policy_document.trust[each.key].json
}

# Add whatever else the app manages in AWS: reading it for ci-plan, and changing it for ci-apply.
data "aws_iam_policy_document" "permissions" {
  for_each = local.roles

  statement {
    actions   = ["s3:ListBucket"]
    resources = [local.bucket]
  }

  statement {
    actions   = each.value.state_actions
    resources = flatten([for key in var.state_keys : ["${local.bucket}/${key}", "${local.bucket}/${key}.tflock"]])
  }

  # The last three let `ekstoken doctor` check the apply role before approval, and explain a 401.
  statement {
    actions   = ["eks:DescribeCluster", "eks:ListAccessEntries", "eks:DescribeAccessEntry", "eks:ListAssociatedAccessPolicies"]
    resources = flatten([for name in var.cluster_names : ["${local.eks}:cluster/${name}", "${local.eks}:access-entry/${name}/*"]])
  }
}

resource "aws_iam_role_policy" "ci" {
  for_each = local.roles
  name     = "pipeline"
  role     = aws_iam_role.ci[each.key].name
  policy   = data.aws_iam_policy_document.permissions[each.key].json
}

resource "aws_eks_access_entry" "ci" {
  for_each      = local.access
  cluster_name  = each.value.cluster
  principal_arn = aws_iam_role.ci[each.value.phase].arn
}

resource "aws_eks_access_policy_association" "ci" {
  for_each      = local.access
  cluster_name  = each.value.cluster
  principal_arn = aws_eks_access_entry.ci[each.key].principal_arn
  policy_arn    = "${local.prefix}:eks::aws:cluster-access-policy/${local.roles[each.value.phase].access_policy}"

  access_scope {
    type = "cluster"
  }
}

output "role_arns" {
  value = { for phase, role in aws_iam_role.ci : phase => role.arn }
}
