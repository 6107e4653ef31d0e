variable "region" {
  description = "The cluster's region"
  type        = string
}

variable "cluster_name" {
  description = "An EKS cluster whose authentication mode is API or API_AND_CONFIG_MAP"
  type        = string
}

variable "state_bucket" {
  description = "The S3 bucket that holds the app's state"
  type        = string
}

variable "state_key" {
  description = "The key of the app's state in that bucket"
  type        = string
  default     = "app/terraform.tfstate"
}

variable "repository" {
  description = "The GitHub repository. `gh api repos/OWNER/NAME --jq '.owner.id, .id'` prints its IDs"
  type        = object({ owner = string, owner_id = number, name = string, id = number })
}

variable "environment" {
  description = "The GitHub environment whose jobs may apply"
  type        = string
  default     = "production"
}

variable "oidc_provider_arn" {
  description = "GitHub's OIDC provider, if the account has it already"
  type        = string
  default     = null
}

variable "runner_role_arns" {
  description = "Roles that may also assume the plan role or the apply role, such as a runner's under Pod Identity"
  type        = object({ plan = optional(list(string), []), apply = optional(list(string), []) })
  default     = {}
}
