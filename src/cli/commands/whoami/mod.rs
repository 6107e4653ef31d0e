//! `whoami`: who would sign, why, in which phase, and what the guard would say.

mod investigation;
mod kubectl;
mod report;
mod view;

use std::io::Write;

use self::investigation::identify_signer;
use self::kubectl::KubectlDifference;
use super::target;
use crate::aws::iam::Identity;
use crate::base::error::Result;
use crate::base::table::write_json;
use crate::broker::Traced;
use crate::cli::args::{OutputFormat, Target};
use crate::os::host::Host;
use crate::session::{Session, SignedIn};

/// Prints as much as was learned, even when that ends in a failure.
pub fn run(target: &Target, host: &Host, out: &mut dyn Write) -> Result<()> {
    target::with_request(target, host, |request, context| {
        let (report, outcome) = identify_signer(&request, context.as_ref(), host)?;
        match target.options.output.format {
            Some(OutputFormat::Json) => write_json(&report, out)?,
            Some(OutputFormat::Off) => {}
            _ => view::table(&report, host.clock.now()).write(out)?,
        }
        outcome
    })
}
