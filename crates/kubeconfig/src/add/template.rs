//! The placeholders in `--alias` and `--user-alias`.

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::text::printable;

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Placeholder {
    Name,
    Region,
    Account,
    AccountName,
    Profile,
    Role,
}

impl Placeholder {
    const ALL: [Self; 6] = [
        Self::Name,
        Self::Region,
        Self::Account,
        Self::AccountName,
        Self::Profile,
        Self::Role,
    ];

    fn spelling(self) -> &'static str {
        match self {
            Self::Name => "{name}",
            Self::Region => "{region}",
            Self::Account => "{account}",
            Self::AccountName => "{account_name}",
            Self::Profile => "{profile}",
            Self::Role => "{role}",
        }
    }

    fn at_start_of(text: &str) -> Option<Self> {
        let mut all = Self::ALL.into_iter();
        all.find(|placeholder| text.starts_with(placeholder.spelling()))
    }

    /// The error for a placeholder that has no value.
    pub fn unavailable(self) -> Error {
        let remedy = match self {
            Self::AccountName => "Use {account}, or search with --all and --sso-session",
            Self::Profile => "Drop it, or give --profile or --profiles",
            Self::Role => "Drop it, or give --sso-role or --role-arn",
            Self::Name | Self::Region | Self::Account => "Check any endpoint override",
        };
        let cause = format!(
            "an alias holds {}, which has no value here",
            self.spelling()
        );
        Kind::Usage.error(cause, remedy)
    }
}

enum TemplatePart {
    Literal(char),
    Placeholder(Placeholder),
}

pub struct Template(Vec<TemplatePart>);

impl Template {
    /// A brace that starts no placeholder is a mistake, unless it is doubled.
    pub fn parse(text: &str) -> Result<Self> {
        let mut parts = Vec::new();
        let mut rest = text;
        while let Some(first) = rest.chars().next() {
            if let Some(placeholder) = Placeholder::at_start_of(rest) {
                parts.push(TemplatePart::Placeholder(placeholder));
                rest = &rest[placeholder.spelling().len()..];
                continue;
            }
            parts.push(TemplatePart::Literal(first));
            rest = &rest[first.len_utf8()..];
            if matches!(first, '{' | '}') {
                rest = rest.strip_prefix(first).ok_or_else(|| unknown(text))?;
            }
        }
        Ok(Self(parts))
    }

    pub fn has(&self, wanted: Placeholder) -> bool {
        let mut parts = self.0.iter();
        parts.any(|part| matches!(part, TemplatePart::Placeholder(found) if *found == wanted))
    }

    /// The name, with each placeholder's value. A value's control characters are escaped, because
    /// kubectl prints names as they are.
    pub fn fill(&self, value_of: impl Fn(Placeholder) -> Option<String>) -> Result<String> {
        let mut name = String::new();
        for part in &self.0 {
            match *part {
                TemplatePart::Literal(character) => name.push(character),
                TemplatePart::Placeholder(placeholder) => {
                    let value = value_of(placeholder).ok_or_else(|| placeholder.unavailable())?;
                    name += &printable(&value);
                }
            }
        }
        Ok(name)
    }
}

fn unknown(text: &str) -> Error {
    let known = Placeholder::ALL.map(Placeholder::spelling).join(", ");
    Kind::Usage.error(
        format!("the alias {text} has an unknown placeholder"),
        format!("Use {known}, or double a brace that is only text"),
    )
}

#[cfg(test)]
mod tests {
    use super::*;

    fn filled(text: &str) -> Result<String> {
        Template::parse(text)?.fill(|_| Some("{region}\n".to_owned()))
    }

    #[test]
    fn a_value_is_only_text() {
        let name = filled("é{{{name}}}{{name}}");
        assert_eq!(name.unwrap(), "é{{region}\\n}{name}");
    }

    #[test]
    fn other_braces_are_mistakes() {
        for text in ["{nmae}", "{name", "name}", "{}", "${HOME}", "{{{"] {
            assert!(filled(text).is_err(), "{text}");
        }
    }
}
