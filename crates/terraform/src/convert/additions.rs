//! The arguments that an `exec` gains because the user gave them to `convert`.

use ekstoken_args::Flag;

use super::draft::{ProviderContext, ProviderDraft};
use crate::hcl::Code;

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
        .filter(|_| context.is_helm_3());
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
