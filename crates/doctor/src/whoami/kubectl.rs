//! Whether kubectl's current context would sign as bare `whoami` does.
//!
//! Only settings are compared. Nothing here runs a program, prompts or makes a call.

use ekstoken_args::{TokenCall, TokenProgram, Unwrapped, WrapperEffect};
use ekstoken_base::iam::Identity;
use ekstoken_base::os::env::Environment;
use ekstoken_broker::{Request, Signer};
use ekstoken_kubeconfig::{Context, SignerCheck, search_path};
use serde::Serialize;

/// How the current context signs, when that is not how the report's identity does.
#[derive(Serialize)]
pub struct KubectlDifference {
    pub context: String,
    pub difference: String,
}

impl KubectlDifference {
    /// `signer` is who STS says that `own` signs as. A kubeconfig that cannot be read, or a current
    /// context with no exec entry, gives `None`.
    pub fn find(own: &Request, signer: Option<&Identity>, env: &Environment) -> Option<Self> {
        let Ok(context) = Context::find(None, &search_path(None, env)) else {
            return None;
        };
        let difference = difference(&context, own, signer, env)?;
        Some(Self {
            context: context.name,
            difference,
        })
    }
}

fn difference(
    context: &Context,
    own: &Request,
    signer: Option<&Identity>,
    env: &Environment,
) -> Option<String> {
    if let Some(setting) = context.other_identity {
        return Some(format!("its user sets {setting}"));
    }
    let entry = match Unwrapped::of(&context.exec) {
        Ok(entry) => entry,
        Err(reason) => return Some(reason),
    };
    let mut wrappers = entry.wrappers.iter();
    if let Some(wrapper) =
        wrappers.find(|wrapper| !matches!(wrapper.effect, WrapperEffect::Visible(_)))
    {
        return Some(format!("it signs inside {}", wrapper.program));
    }
    let program = match TokenCall::of(&entry.inner) {
        Ok(call) => call.program,
        Err(error) => return Some(error.cause),
    };

    match (Signer::of_entry(&entry, env), Signer::of(own, env)) {
        (Err(theirs), Err(ours)) if theirs == ours => return None,
        (Err(error), _) => return Some(format!("it would fail, since {}", error.cause)),
        (Ok(theirs), Ok(ours)) if theirs == ours => {}
        (Ok(theirs), _) if signer.is_some_and(|identity| theirs.ends_at(identity)) => {}
        (Ok(theirs), _) => return Some(theirs.to_string()),
    }
    if program != TokenProgram::Ekstoken
        && let Err(reason) = SignerCheck::new(env).check_entry(&context.exec)
    {
        return Some(format!("it runs {}, and {reason}", entry.inner.program()));
    }
    None
}
