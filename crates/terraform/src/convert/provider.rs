//! Converting one provider block.

use std::ops::Range;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::lines::apply_splices;

use super::align::realign;
use super::draft::{ProviderContext, ProviderDraft};
use super::outcome::{Outcome, Reason};
use super::{exec, token};
use crate::source::Form;

/// A provider block's outcome, and its new text.
pub struct Rewrite {
    pub outcome: Outcome,
    pub span: Range<usize>,
    /// `None` if the block stays as it is.
    pub text: Option<String>,
    /// The `token` setting, if the new text is without it.
    pub replaced_token: Option<Range<usize>>,
}

impl Rewrite {
    pub fn of(context: ProviderContext) -> Result<Self> {
        let block = &context.provider.block;
        let mut reasons: Vec<Reason> = Vec::new();
        let mut draft = draft(context, &mut reasons);
        draft.changes.dedup();
        reasons.dedup();

        let mut text = None;
        if !draft.splices.is_empty() {
            let old = &block.file.text()[block.span.clone()];
            for splice in &mut draft.splices {
                splice.range.start -= block.span.start;
                splice.range.end -= block.span.start;
            }
            let new = apply_splices(old, draft.splices);
            let new = new.ok_or_else(|| Error::internal("two changes to a provider overlap"))?;
            text = Some(realign(old, new));
        }
        Ok(Self {
            outcome: Outcome {
                path: block.file.path.clone(),
                line: block.line(),
                address: context.provider.address(),
                changes: draft.changes,
                reasons,
                notes: draft.notes,
            },
            span: block.span.clone(),
            text,
            replaced_token: draft.replaced_token,
        })
    }

    /// Takes in the same block as another module loads it. It changes only if they agree.
    pub fn reconcile(&mut self, other: &Self) {
        if self.text != other.text {
            self.text = None;
            self.replaced_token = None;
            self.outcome.changes.clear();
            self.outcome.notes.clear();
            self.outcome.reasons = vec![Reason::SharedFile];
        }
    }
}

fn draft(context: ProviderContext, reasons: &mut Vec<Reason>) -> ProviderDraft {
    let mut draft = ProviderDraft::default();
    if let Err(reason) = check_block(context) {
        reasons.push(reason);
        return draft;
    }
    if context.setting("token").is_some()
        && let Some(token) = context.provider.setting("token")
    {
        match token::replace(context, token) {
            Ok(replaced) => return replaced,
            Err(reason) => reasons.push(reason),
        }
    }
    for exec in exec::written_execs(context) {
        if let Err(reason) = exec::switch(context, &exec, &mut draft) {
            reasons.push(reason);
        }
    }
    draft
}

/// Checks that the block itself holds a token or an `exec`.
fn check_block(context: ProviderContext) -> Result<(), Reason> {
    let provider = context.provider;
    if provider.block.is_overridden || context.file().is_override() {
        return Err(Reason::Overridden);
    }
    if let Some(connection) = &provider.connection
        && connection.form == Form::Computed
    {
        return Err(Reason::Unfollowed("its kubernetes setting"));
    }
    if context.setting("token").is_some() || !provider.execs().is_empty() {
        return Ok(());
    }
    if context.setting("config_path").is_some() || context.setting("config_paths").is_some() {
        return Err(Reason::Kubeconfig);
    }
    Err(Reason::NoCredentials)
}
