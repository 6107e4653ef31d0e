//! The integration tests, as one program so that they link once. Those that need real programs are
//! ignored under plain `cargo test`, and `tests/run` runs them.
#![cfg_attr(
    not(target_os = "linux"),
    allow(
        dead_code,
        unused_imports,
        reason = "the tests that need Unix or Linux use the rest"
    )
)]

#[path = "../rig/mod.rs"]
mod rig;
#[path = "../simulator/mod.rs"]
mod simulator;

mod accounts;
mod action;
mod advice;
mod busy_aws;
mod cache;
mod cache_process;
mod check;
mod clients;
mod convert;
mod corpus;
mod credentials;
mod cut_short;
mod doctor;
mod drop_in;
mod encodings;
mod exec;
mod guard;
mod inspect;
mod keyring;
mod kubeconfig;
mod load;
mod manual;
mod mfa;
mod network;
mod parity;
mod pipeline;
mod readme;
mod rollout;
mod scan;
mod secrets;
mod snippet;
mod sources;
mod sso;
mod stored;
mod stored_revert;
mod terraform;
mod token;
mod transcripts;
mod verify;
mod whoami;
mod witnesses;
