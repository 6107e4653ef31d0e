# What the pipeline deploys. No role and no token is named here, so a saved plan has none to replay.

terraform {
  required_version = ">= 1.10"

  required_providers {
    aws      = { source = "hashicorp/aws", version = "~> 6.0" }
    external = { source = "hashicorp/external", version = "~> 2.0" }
    helm     = { source = "hashicorp/helm", version = "~> 3.0" }
  }

  # The workflow gives the bucket and the region.
  backend "s3" {
    key          = "app/terraform.tfstate"
    use_lockfile = true
  }
}

variable "cluster_name" {
  type = string
}

data "aws_eks_cluster" "this" {
  name = var.cluster_name
}

# `ekstoken snippet` prints this block, and the kubernetes provider's.
provider "helm" {
  kubernetes = {
    host                   = data.aws_eks_cluster.this.endpoint
    cluster_ca_certificate = base64decode(data.aws_eks_cluster.this.certificate_authority[0].data)

    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "ekstoken"
      args = [
        "token", "--cluster-name", var.cluster_name, "--plan-role", "ci-plan", "--namespace", "default",
        "--server", data.aws_eks_cluster.this.endpoint,
        "--ca-data", data.aws_eks_cluster.this.certificate_authority[0].data,
      ]
    }
  }
}

# Fails the plan if ekstoken is missing. helm would drop its releases from the state.
data "external" "ekstoken" {
  program = ["ekstoken", "version", "--output", "json"]
}

resource "helm_release" "hello" {
  name  = "hello"
  chart = "${path.module}/chart"
}
