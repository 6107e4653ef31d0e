//! The value of `--command`.

use std::str::FromStr;

use ekstoken_base::os::process::program_name;

/// ekstoken's name or path. Entries are recognised by that name, so no other will do.
#[derive(Clone)]
pub struct Program(String);

impl Program {
    pub fn as_str(&self) -> &str {
        &self.0
    }
}

impl FromStr for Program {
    type Err = &'static str;

    fn from_str(text: &str) -> Result<Self, Self::Err> {
        if program_name(text) != "ekstoken" {
            return Err("it is the path of a file called ekstoken");
        }
        Ok(Self(text.to_owned()))
    }
}
