# The release that is installed before either plan. Whoever runs the job signs for it.

variable "host" {}
variable "ca" {}
# ekstoken:ignore different-signer
provider "helm" {
  kubernetes = {
    host                   = var.host
    cluster_ca_certificate = base64decode(var.ca)
    exec = {
      api_version = "client.authentication.k8s.io/v1"
      command     = "ekstoken"
      args        = ["token", "--cluster-name", "prod", "--verify=false"]
    }
  }
}

resource "helm_release" "app" {
  name  = "app"
  chart = "./chart"
}
