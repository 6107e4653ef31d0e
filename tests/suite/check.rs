//! `terraform check`, which reads modules and runs no Terraform.
