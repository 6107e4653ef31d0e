//! Declaring a flag once: for clap, for each command's help, for laying it over a kubeconfig
//! entry's, and for writing it back into the arguments of an `exec` entry.

use std::path::{Path, PathBuf};

use clap::builder::ArgExt;
use clap::{Arg, ArgAction};
use ekstoken_base::error::{Kind, Result};
use ekstoken_base::http::ProxyUrl;
use ekstoken_base::iam::{RoleArn, RolePattern};
use ekstoken_base::names::{
    ClusterName, Endpoint, ExternalId, Namespace, ProfileName, Region, SessionDuration,
    SessionName, SsoRoleName, SsoSessionName,
};
use ekstoken_base::time::Timeout;
use ekstoken_guard::Stage;

use super::values::ServerArg;
use super::{AutoLogin, OidcSource, Store};
use crate::AccountArg;

/// Defines a struct of flags. Each field is an `Option` or a `Vec`, and is named after its flag.
macro_rules! option_group {
    (pub struct $name:ident {
        $($(#[$attribute:meta])* pub $field:ident: $holder:ident<$value:ty>,)*
    }) => {
        #[derive(clap::Args, Clone, Debug, Default)]
        pub struct $name {
            $($(#[$attribute])* pub $field: $holder<$value>,)*
        }

        impl $name {
            /// Each flag that is given here replaces the one in `entry`.
            pub(super) fn over(self, entry: Self) -> Self {
                Self {
                    $($field: if self.$field.as_slice().is_empty() {
                        entry.$field
                    } else {
                        self.$field
                    },)*
                }
            }

            /// The flags that are given, in the order of their declaration.
            pub fn flags(&self) -> Result<Vec<Flag>> {
                let mut flags: Vec<Flag> = Vec::new();
                $(for value in self.$field.as_slice() {
                    flags.push(Flag {
                        name: format!("--{}", stringify!($field).replace('_', "-")),
                        value: value.to_text()?,
                        is_switch: value.is_switch(),
                    });
                })*
                Ok(flags)
            }
        }
    };
}
pub(super) use option_group;

/// A flag with one of its values.
#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Flag {
    pub name: String,
    pub value: String,
    pub(super) is_switch: bool,
}

impl Flag {
    pub fn new(name: String, value: &str) -> Self {
        Self {
            name,
            value: value.to_owned(),
            is_switch: false,
        }
    }
    /// Arguments that read as this flag. A value is joined to it where it could pass for another.
    pub fn into_arguments(self) -> Vec<String> {
        if self.is_switch || self.value.starts_with('-') {
            return vec![format!("{}={}", self.name, self.value)];
        }
        vec![self.name, self.value]
    }
}

/// A flag's value, which can be written back as text that reads the same.
pub trait FlagValue {
    fn to_text(&self) -> Result<String>;

    fn is_switch(&self) -> bool {
        false
    }
}

macro_rules! written_as_displayed {
    ($($value:ty),*) => {$(
        impl FlagValue for $value {
            fn to_text(&self) -> Result<String> {
                Ok(self.to_string())
            }
        }
    )*};
}

written_as_displayed! {
    AccountArg, ClusterName, Endpoint, ExternalId, Namespace, ProfileName, Region, RoleArn,
    RolePattern, ServerArg, SessionDuration, SessionName, SsoRoleName, SsoSessionName, Stage, Store,
    String
}

impl FlagValue for bool {
    fn to_text(&self) -> Result<String> {
        Ok(self.to_string())
    }

    fn is_switch(&self) -> bool {
        true
    }
}

impl FlagValue for AutoLogin {
    fn to_text(&self) -> Result<String> {
        let text = match self {
            Self::Off => "false",
            Self::OnTerminal => "true",
            Self::Always => "always",
        };
        Ok(text.to_owned())
    }

    fn is_switch(&self) -> bool {
        true
    }
}

impl FlagValue for Timeout {
    fn to_text(&self) -> Result<String> {
        Ok(self.0.as_secs().to_string())
    }
}

impl FlagValue for ProxyUrl {
    fn to_text(&self) -> Result<String> {
        Ok(self.expose().to_owned())
    }
}

impl FlagValue for PathBuf {
    fn to_text(&self) -> Result<String> {
        path_text(self).map(str::to_owned)
    }
}

impl FlagValue for OidcSource {
    fn to_text(&self) -> Result<String> {
        if let Self::File(path) = self {
            path_text(path)?;
        }
        Ok(self.to_string())
    }
}

fn path_text(path: &Path) -> Result<&str> {
    path.to_str().ok_or_else(|| {
        let cause = format!("the path {} is not Unicode text", path.display());
        Kind::Usage.error(cause, "Rename the file")
    })
}

/// How a flag appears in the help of particular commands, which all accept it.
#[derive(Clone, Debug, Default)]
pub struct CommandHelp {
    /// The commands that make no use of it, and so hide it.
    pub unused_by: &'static [&'static str],
    /// The commands in which it means something else than to `token`, each with its description.
    pub described: &'static [(&'static str, &'static str)],
}

impl ArgExt for CommandHelp {}

impl CommandHelp {
    pub(super) const fn unused_by(commands: &'static [&'static str]) -> Self {
        Self {
            unused_by: commands,
            described: &[],
        }
    }
}

/// Lets an attribute say `#[arg(go_style_switch = "BOOL")]`.
pub trait SwitchArg {
    /// Makes this a switch as Go programs have them: `--flag`, `--flag=true` or `--flag=false`.
    fn go_style_switch(self, value_name: &'static str) -> Self;
}

impl SwitchArg for Arg {
    fn go_style_switch(self, value_name: &'static str) -> Self {
        self.action(ArgAction::Set)
            .num_args(0..=1)
            .require_equals(true)
            .default_missing_value("true")
            .value_name(value_name)
            .hide_possible_values(true)
    }
}
