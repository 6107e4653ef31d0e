variable "region" {
  description = "The clusters' region"
  type        = string
}

variable "cluster_names" {
  description = "EKS clusters whose authentication mode is API or API_AND_CONFIG_MAP"
  type        = set(string)
}

variable "state_bucket" {
  description = "The S3 bucket that holds the roots' states"
  type        = string
}

variable "state_keys" {
  description = "The keys of those states in that bucket"
  type        = set(string)
  default     = ["app/terraform.tfstate"]
}

variable "repository" {
  description = "The GitHub repository. `gh api repos/OWNER/NAME --jq '.owner.id, .id'` prints its IDs"
  type        = object({ owner = string, owner_id = number, name = string, id = number })
  default     = null
}

variable "environment" {
  description = "The GitHub environment whose jobs may apply. Set it only if GitHub lets only main deploy to it"
  type        = string
  default     = null
}

variable "oidc_issuer" {
  description = "The issuer of the jobs' tokens, without https://"
  type        = string
  default     = "token.actions.githubusercontent.com"
}

variable "oidc_audience" {
  description = "The audience of those tokens"
  type        = string
  default     = "sts.amazonaws.com"
}

variable "oidc_subjects" {
  description = "The subjects that may plan and apply, in place of a GitHub repository. They may hold *"
  type        = object({ plan = list(string), apply = list(string) })
  default     = null

  validation {
    condition     = (var.oidc_subjects == null) != (var.repository == null)
    error_message = "Give either repository or oidc_subjects."
  }
}

variable "oidc_provider_arn" {
  description = "The issuer's OIDC provider, if the account has it already"
  type        = string
  default     = null
}

variable "runner_role_arns" {
  description = "Roles that may also assume the plan role or the apply role, such as a runner's under Pod Identity"
  type        = object({ plan = optional(list(string), []), apply = optional(list(string), []) })
  default     = {}
}
