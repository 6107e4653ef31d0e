# A child module that is handed a role and an AWS provider.

terraform {
  required_providers {
    aws = { source = "hashicorp/aws" }
  }
}

variable "role" {
  ephemeral = true
}

ephemeral "aws_eks_cluster_auth" "this" {
  name = "prod"
}

provider "kubernetes" {
  token = ephemeral.aws_eks_cluster_auth.this.token
}

provider "kubernetes" {
  alias = "exec"

  dynamic "exec" {
    for_each = ["--role-arn"]
    content {
      api_version = "client.authentication.k8s.io/v1"
      command     = "ekstoken"
      args        = ["token", "-i", "prod", "${exec.value}=${var.role}"]
    }
  }
}
