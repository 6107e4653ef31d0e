# What the pipeline deploys. No role and no token is named here, so a saved plan has none to replay.

terraform {
  required_version = ">= 1.10"

  required_providers {
    aws        = { source = "hashicorp/aws", version = "~> 6.0" }
    kubernetes = { source = "hashicorp/kubernetes", version = "~> 3.0" }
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

# `ekstoken snippet` prints the helm provider's block too.
provider "kubernetes" {
  host                   = data.aws_eks_cluster.this.endpoint
  cluster_ca_certificate = base64decode(data.aws_eks_cluster.this.certificate_authority[0].data)

  exec {
    api_version = "client.authentication.k8s.io/v1beta1"
    command     = "ekstoken"
    args        = ["token", "--cluster-name", var.cluster_name, "--plan-role", "ci-plan"]
  }
}

resource "kubernetes_config_map_v1" "hello" {
  metadata {
    name = "hello"
  }

  data = { greeting = "Applied by ci-apply" }
}
