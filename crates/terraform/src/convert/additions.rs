//! The arguments that an `exec` gains: the guard's options, and `--verify` under helm 3.x.

use super::draft::{ProviderContext, ProviderDraft};
use super::value::SourceValue;
use crate::hcl::Expression;
use crate::source::{ProviderKind, Syntax};

/// With any of these, ekstoken would not reach the cluster as the provider does.
const OWN_ROUTE_SETTINGS: [&str; 3] = ["insecure", "proxy_url", "tls_server_name"];

const VERIFY_NOTE: &str = "With --verify, the signer must be able to list Secrets in every \
    namespace. If it has rights in only some, add --namespace for each";
const NO_VERIFY_NOTE: &str = "--verify was not added to a helm 3.x provider that has no plain host \
    and certificate authority. It gets the default check, which looks the cluster up";
const KEPT_FLAG_NOTE: &str =
    "An exec that already had one of the guard's flags keeps its own value";

/// The guard's options, without the flags that `present` has. Another value for one of those would
/// widen its rule, or spoil a pair.
pub fn guard_arguments(
    context: ProviderContext,
    present: &[String],
    draft: &mut ProviderDraft,
) -> Vec<Expression> {
    let mut arguments: Vec<Expression> = Vec::new();
    let mut is_kept = false;
    for word in context.options.guard_arguments {
        if word.starts_with("--") {
            is_kept = present.iter().any(|other| flag_of(other) == flag_of(word));
        }
        if !is_kept {
            arguments.push(context.text(word));
        } else if !present.contains(word) {
            draft.notes.push(KEPT_FLAG_NOTE);
        }
    }
    arguments
}

fn flag_of(word: &str) -> &str {
    word.split_once('=').map_or(word, |(flag, _)| flag)
}

/// helm 3.x drops its releases when the cluster rejects a token, so it gets `--verify`. The other
/// providers must not get the address: if it is unknown at plan time, they pass no arguments.
pub fn verify_arguments(context: ProviderContext, draft: &mut ProviderDraft) -> Vec<Expression> {
    let provider = context.provider;
    if provider.kind != ProviderKind::Helm || provider.syntax != Syntax::Attributes {
        return Vec::new();
    }
    let Some((host, ca_data)) = cluster_address(context) else {
        draft.notes.push(NO_VERIFY_NOTE);
        return Vec::new();
    };
    draft.notes.push(VERIFY_NOTE);
    vec![
        Expression::text("--verify"),
        Expression::text("--server"),
        host,
        Expression::text("--ca-data"),
        ca_data,
    ]
}

/// The provider's host, and its certificate authority in base64.
fn cluster_address(context: ProviderContext) -> Option<(Expression, Expression)> {
    for name in OWN_ROUTE_SETTINGS {
        if let Some(value) = context.setting(name)
            && value.expression.as_bool() != Some(false)
        {
            return None;
        }
    }
    let host = context.copy(context.setting("host")?);
    let ca_data = base64_of(context, context.setting("cluster_ca_certificate")?);
    host.ok().zip(ca_data)
}

fn base64_of<'a>(context: ProviderContext<'a>, certificate: SourceValue<'a>) -> Option<Expression> {
    let resolved = certificate.resolve(context.module);
    if let Some(encoded) = resolved.argument_of("base64decode") {
        return context.copy(encoded).ok();
    }
    // `base64encode` fails on null, which the provider takes as unset.
    let copy = context.copy(certificate).ok();
    copy.map(|pem| Expression::source(format!("try(base64encode({pem}), \"\")")))
}
