//! The addresses of resources, and the keys of modules: nothing for the root, or such as `a.b`.

use std::fmt;

use crate::source::AUTH_TYPE;

/// The block that declares a resource instance.
#[derive(Clone, Debug, Default, PartialEq, Eq, PartialOrd, Ord)]
pub struct Address {
    /// The module's key.
    pub module: String,
    /// What that module calls it, such as `data.aws_region.this` or `var.role`.
    pub local: String,
}

impl Address {
    /// Reads an address such as `module.a["x"].data.t.n[0]`.
    pub fn parse(address: &str) -> Self {
        let plain = without_indexes(address);
        let names: Vec<&str> = plain.split('.').collect();
        let mut rest = names.as_slice();
        let mut modules: Vec<&str> = Vec::new();
        while let ["module", name, after @ ..] = rest {
            modules.push(name);
            rest = after;
        }
        Self {
            module: modules.join("."),
            local: rest.join("."),
        }
    }

    pub fn is_data_source(&self) -> bool {
        self.local.starts_with("data.")
    }

    /// Whether it is that of an `aws_eks_cluster_auth`.
    pub fn is_auth(&self) -> bool {
        let names: Vec<&str> = self.local.split('.').collect();
        matches!(names[..], ["data" | "ephemeral", AUTH_TYPE, _])
    }
}

impl fmt::Display for Address {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        write!(f, "{}{}", module_prefix(&self.module), self.local)
    }
}

fn without_indexes(address: &str) -> String {
    let mut plain = String::new();
    let mut is_in_index = false;
    let mut is_in_quotes = false;
    let mut characters = address.chars();
    while let Some(character) = characters.next() {
        match character {
            '\\' => drop(characters.next()),
            '"' => is_in_quotes = !is_in_quotes,
            '[' | ']' if !is_in_quotes => is_in_index = character == '[',
            _ if !is_in_index => plain.push(character),
            _ => {}
        }
    }
    plain
}

/// What comes before the addresses in the module with this key, such as `module.a.module.b.`.
pub fn module_prefix(key: &str) -> String {
    let names = key.split('.').filter(|name| !name.is_empty());
    names.map(|name| format!("module.{name}.")).collect()
}
