//! The arguments that an `exec` gains: the guard's options, and `--verify` under helm 3.x.

use ekstoken_args::Flag;

use super::draft::{ProviderContext, ProviderDraft};
use crate::hcl::{Code, Expression};
use crate::source::ProviderKind;

/// With any of these, ekstoken would not reach the cluster as the provider does.
const OWN_ROUTE_SETTINGS: [&str; 3] = ["insecure", "proxy_url", "tls_server_name"];

const VERIFY_NOTE: &str = "With --verify, the signer must be able to list Secrets in every \
    namespace. If it has rights in only some, convert again with --namespace for each";
const NO_VERIFY_NOTE: &str = "--verify was not added to a helm 3.x provider that has no plain host \
    and certificate authority. It gets the default check, which looks the cluster up";
const KEPT_FLAG_NOTE: &str = "An exec that already had one of the given flags keeps its own value";

/// The arguments for an `exec` that has the flags `present`. Another value for one of those would
/// widen its rule, or spoil a pair.
pub fn given_arguments(
    context: ProviderContext,
    present: &[Flag],
    draft: &mut ProviderDraft,
) -> Vec<Code> {
    let helm_flags = context
        .options
        .helm_flags
        .iter()
        .filter(|_| is_helm_3(context));
    let mut words: Vec<String> = Vec::new();
    for flag in context.options.guard_flags.iter().chain(helm_flags) {
        if !present.iter().any(|other| other.name == flag.name) {
            words.extend(flag.clone().into_arguments());
        } else if !present.contains(flag) {
            draft.notes.push(KEPT_FLAG_NOTE);
        }
    }
    words
        .iter()
        .map(|word| context.escaped(Code::text(word)))
        .collect()
}

fn is_helm_3(context: ProviderContext) -> bool {
    context.provider.kind == ProviderKind::Helm && context.has_attribute_syntax()
}

/// helm 3.x drops its releases when the cluster rejects a token, so it gets `--verify`. The other
/// providers must not get the address: if it is unknown at plan time, they pass no arguments.
pub fn verify_arguments(context: ProviderContext, draft: &mut ProviderDraft) -> Vec<Code> {
    let is_given = |name: &str| {
        context
            .options
            .helm_flags
            .iter()
            .any(|flag| flag.name == name)
    };
    if !is_helm_3(context) || is_given("--verify") {
        return Vec::new();
    }
    let Some((host, ca_data)) = cluster_address(context) else {
        draft.notes.push(NO_VERIFY_NOTE);
        return Vec::new();
    };
    if !is_given("--namespace") {
        draft.notes.push(VERIFY_NOTE);
    }
    vec![
        Code::text("--verify"),
        Code::text("--server"),
        host,
        Code::text("--ca-data"),
        ca_data,
    ]
}

/// The provider's host, and its certificate authority in base64.
fn cluster_address(context: ProviderContext) -> Option<(Code, Code)> {
    if OWN_ROUTE_SETTINGS
        .iter()
        .any(|name| context.setting(name).is_some())
    {
        return None;
    }
    let host = context.copy(context.setting("host")?);
    let ca_data = base64_of(context, context.setting("cluster_ca_certificate")?);
    host.ok().zip(ca_data)
}

fn base64_of<'a>(context: ProviderContext<'a>, certificate: &'a Expression) -> Option<Code> {
    let resolved = context.module.resolve(certificate);
    if let Some(encoded) = resolved.argument_of("base64decode") {
        return context.copy(encoded).ok();
    }
    // `base64encode` fails on null, which the provider takes as unset.
    let copy = context.copy(certificate).ok();
    copy.map(|pem| Code::source(format!("try(base64encode({pem}), \"\")")))
}
