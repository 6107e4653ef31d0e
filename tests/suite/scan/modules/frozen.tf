# Each way in which a plan freezes the planner. A comment names the rule that its line breaks.

variable "role" {}
variable "secret" { sensitive = true }
variable "client" { type = object({ keys = list(string) }) }
variable "profile" { default = "planner" }

locals {
  api  = "client.authentication.k8s.io/v1"
  args = ["token", "--cluster-name", "prod"]
  name = data.aws_arn.role.resource
}

provider "aws" {
  alias                       = "planner"
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true

  assume_role {
    role_arn     = var.role # frozen-plan-role
    session_name = "ci"
  }
}

data "aws_arn" "role" {
  provider = aws.planner
  arn      = var.role
}

data "aws_eks_cluster_auth" "used" {
  provider = aws.planner
  name     = "prod"
}

data "aws_eks_cluster_auth" "unused" { # stored-token
  provider = aws.planner
  name     = "prod"
}

module "child" {
  source    = "./child"
  providers = { aws = aws.planner }
  role      = var.role
}

provider "kubernetes" {
  alias = "both"
  token = data.aws_eks_cluster_auth.used.token # frozen-token token-beside-exec
  exec {
    api_version = local.api
    command     = "ekstoken"
    args        = local.args
  }
}

provider "kubernetes" {
  alias = "variable"
  exec {
    api_version = local.api
    command     = "ekstoken"
    args        = concat(local.args, var.role == "" ? [] : ["-r", var.role]) # frozen-plan-role
  }
}

provider "helm" {
  alias = "data"
  kubernetes = { # cluster-in-same-root
    exec = {
      api_version = local.api
      command     = "aws" # unguarded-command
      args = [            # frozen-plan-role
        "eks", "get-token", "--cluster-name", terraform_data.cluster.output,
        "--role-arn", "arn:aws:iam::${data.aws_arn.role.account}:${local.name}",
      ]
    }
  }
}

provider "kubernetes" {
  alias = "keys"
  exec {
    api_version = local.api
    command     = "ekstoken"
    args        = local.args
    env = {
      AWS_ACCESS_KEY_ID     = "AKIAEXAMPLE"
      AWS_SECRET_ACCESS_KEY = var.secret  # frozen-keys
      AWS_PROFILE           = var.profile # unchecked-signer
    }
  }
}

provider "kubernetes" {
  alias      = "client"
  client_key = trimspace(var.client.keys[0]) # frozen-client-key
}

provider "kubernetes" {
  alias = "resource"
  exec {
    api_version = local.api
    command     = "ekstoken"
    args        = concat(local.args, ["-r", terraform_data.cluster.id]) # unfollowed-expression
  }
}

resource "terraform_data" "cluster" {
  input = "prod"
}
