//! Converting one provider block.

use std::ops::Range;

use ekstoken_base::error::{Error, Result};
use ekstoken_base::lines::apply_splices;

use super::align::realign;
use super::draft::{ProviderContext, ProviderDraft};
use super::helm::Surroundings;
use super::outcome::{Outcome, Reason};
use super::{exec, token};
use crate::hcl::Form;
use crate::source::ProviderKind;

/// A provider block's outcome, and its new text.
pub struct Rewrite {
    pub outcome: Outcome,
    pub span: Range<usize>,
    /// `None` if the block stays as it is.
    pub text: Option<String>,
    /// The `token` setting, if the new text is without it.
    pub replaced_token: Option<Range<usize>>,
    /// The rewrite that suits any module, if this one rests on what else its own module holds.
    general: Option<Box<Self>>,
}

impl Rewrite {
    /// `obstacle` is a reason to leave its file alone.
    pub fn of(context: ProviderContext, obstacle: Option<Reason>) -> Result<Self> {
        let mut rewrite = Self::in_surroundings(context, obstacle.clone())?;
        if context.is_helm_3() {
            let anywhere = ProviderContext {
                surroundings: &Surroundings::default(),
                ..context
            };
            rewrite.general = Some(Box::new(Self::in_surroundings(anywhere, obstacle)?));
        }
        Ok(rewrite)
    }

    fn in_surroundings(context: ProviderContext, obstacle: Option<Reason>) -> Result<Self> {
        let place = &context.provider.block.place;
        let mut reasons: Vec<Reason> = Vec::new();
        let mut draft = draft(context, &mut reasons);
        if let Some(obstacle) =
            obstacle.filter(|_| !draft.splices.is_empty() || !reasons.is_empty())
        {
            (draft, reasons) = (ProviderDraft::default(), vec![obstacle]);
        }
        draft.changes.dedup();
        reasons.dedup();

        let mut text = None;
        if !draft.splices.is_empty() {
            let old = place.text();
            for splice in &mut draft.splices {
                splice.range.start -= place.span.start;
                splice.range.end -= place.span.start;
            }
            let new = apply_splices(old, draft.splices);
            let new = new.ok_or_else(|| Error::internal("two changes to a provider overlap"))?;
            text = Some(realign(old, new));
        }
        Ok(Self {
            outcome: Outcome {
                path: place.file.path.clone(),
                line: place.line(),
                address: context.provider.address(),
                changes: draft.changes,
                reasons,
                notes: draft.notes,
            },
            span: place.span.clone(),
            text,
            replaced_token: draft.replaced_token,
            general: None,
        })
    }

    /// Takes in the same block as another module loads it. It changes only if they agree.
    pub fn reconcile(&mut self, mut other: &Self) {
        if self.text != other.text {
            other = other.general.as_deref().unwrap_or(other);
            if let Some(general) = self.general.take() {
                *self = *general;
            }
        }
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
        && let Some(token) = context.connection.written("token")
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
    if context.provider.block.is_overridden {
        return Err(Reason::Overridden);
    }
    if matches!(context.connection.form, Form::Computed(_)) {
        return Err(Reason::Unfollowed("its kubernetes setting"));
    }
    if context.setting("token").is_some() || !context.connection.nested("exec").is_empty() {
        return Ok(());
    }
    if context.setting("config_path").is_some() || context.setting("config_paths").is_some() {
        return Err(Reason::Kubeconfig);
    }
    match context.provider.kind {
        ProviderKind::Other(_) => Err(Reason::OtherShape),
        _ => Err(Reason::NoCredentials),
    }
}
