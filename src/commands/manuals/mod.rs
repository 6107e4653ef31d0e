//! Completion scripts, and man pages made from the argument definitions.

mod reference;

use std::fs::{self, File};
use std::io::Write;
use std::path::Path;

use clap_complete::Shell;
use ekstoken_base::error::Result;

use crate::args::Cli;
use crate::completion;

pub fn completions(shell: Shell, out: &mut dyn Write) -> Result<()> {
    Ok(completion::write_script(shell, out)?)
}

pub fn man_pages(folder: &Path) -> Result<()> {
    fs::create_dir_all(folder)?;
    let root = Cli::documented(Cli::accepted().disable_help_subcommand(true));
    clap_mangen::generate_to(root, folder)?;

    let mut main_page = File::options()
        .append(true)
        .open(folder.join("ekstoken.1"))?;
    Ok(main_page.write_all(reference::sections().as_bytes())?)
}
