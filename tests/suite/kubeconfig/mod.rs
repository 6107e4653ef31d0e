//! `kubeconfig add` and `kubeconfig convert`.

mod add;
mod add_with_peers;
mod convert;
mod files;
mod reading;

const CONFIG: &str = ".kube/config";
