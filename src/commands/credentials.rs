//! `credentials`: finding its request, which may come from a context.

use std::io::Write;

use ekstoken_args::OutputFormat;
use ekstoken_base::error::Result;
use ekstoken_base::os::host::Host;
use ekstoken_plugin::Secrets;

use super::target;
use crate::args::Credentials;

pub fn run(args: &Credentials, host: &Host, out: &mut dyn Write) -> Result<()> {
    let mut target = args.target.clone();
    let format = &mut target.options.output.format;
    format.take_if(|format| *format == OutputFormat::Json);
    target.options.refuse_output_options()?;
    let secrets = if args.show_secrets {
        Secrets::Shown
    } else {
        Secrets::HiddenOnTerminal
    };
    target::with_request(&target, host, |request, _| {
        ekstoken_plugin::credentials(&request, secrets, host, out)
    })
}
