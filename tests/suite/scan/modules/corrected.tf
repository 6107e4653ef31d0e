# The corrected form of each way in frozen.tf.

variable "role" {}
variable "apply_role" {}
variable "job_role" { ephemeral = true }
variable "secret" { ephemeral = true }
variable "client" {
  type      = object({ keys = list(string) })
  ephemeral = true
}

locals {
  api    = "client.authentication.k8s.io/v1"
  args   = ["token", "--cluster-name", terraform_data.cluster.output]
  server = ["--server", "https://127.0.0.1:1"]
}

provider "aws" {
  skip_credentials_validation = true
  skip_requesting_account_id  = true
  skip_metadata_api_check     = true

  assume_role {
    role_arn = var.job_role
  }
}

# ekstoken:ignore unguarded-provider Its token is ephemeral.
module "child" {
  source = "./child"
  role   = var.job_role
}

provider "kubernetes" {
  alias = "pair"
  exec {
    api_version = local.api
    command     = "ekstoken"
    args        = concat(local.args, ["--plan-role", var.role, "--apply-role", var.apply_role])
  }
}

# ekstoken:ignore cluster-in-same-root
provider "helm" {
  alias = "applying"
  kubernetes = {
    exec = {
      api_version = local.api
      command     = "ekstoken"
      args        = concat(local.args, local.server, ["-r", terraform.applying ? var.apply_role : var.role])
    }
  }
}

provider "kubernetes" {
  alias = "keys"
  exec {
    api_version = local.api
    command     = "ekstoken"
    args        = local.args
    env         = { AWS_SECRET_ACCESS_KEY = var.secret }
  }
}

# ekstoken:ignore unguarded-provider
provider "kubernetes" {
  alias      = "client"
  client_key = trimspace(var.client.keys[0])
}

resource "terraform_data" "cluster" {
  input = "prod"
}

resource "terraform_data" "access_entry" {
  input = var.role
}
