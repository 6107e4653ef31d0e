//! `whoami`: who would sign, why, in which phase, and what the guard would say.

mod view;

use std::io::Write;

use ekstoken_args::OutputFormat;
use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;
use ekstoken_base::table::write_json;
use ekstoken_doctor::identify_signer;

use super::target;
use crate::args::Target;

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
