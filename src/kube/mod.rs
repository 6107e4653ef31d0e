//! Kubernetes: the exec protocol, the API server and kubeconfigs.

pub mod api;
pub mod config;
pub mod exec_credential;
pub mod yaml;
