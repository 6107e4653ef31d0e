//! The ExecCredential, in each form that scripts ask the AWS CLI and the authenticator for.

use std::io::Write;

use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

use crate::base::error::{Error, Kind, Result};
use crate::base::text::timestamp;
use crate::cli::args::Format;
use crate::os::exec_info::ApiVersion;
use crate::token::SignedToken;

const FIELDS: [&str; 6] = [
    "kind",
    "apiVersion",
    "spec",
    "status",
    "status.expirationTimestamp",
    "status.token",
];

/// How to print the credential.
pub struct Reply {
    /// A JSON pointer. Empty for the whole credential.
    field: String,
    format: Format,
    indented: bool,
}

impl Reply {
    pub fn new(query: Option<&str>, format: Format, indented: bool) -> Result<Self> {
        let field = match query.map(|query| query.replace(['"', ' '], "")).as_deref() {
            None | Some("@") => String::new(),
            Some(path) if FIELDS.contains(&path) => format!("/{}", path.replace('.', "/")),
            Some(_) => {
                return Err(Kind::Usage.error(
                    "--query takes a field's path, not any JMESPath",
                    format!("Give one of {}", FIELDS.join(", ")),
                ));
            }
        };
        Ok(Self {
            field,
            format,
            indented,
        })
    }

    /// Whether a Kubernetes client can read it.
    pub fn is_credential(&self) -> bool {
        self.field.is_empty() && matches!(self.format, Format::Json | Format::Yaml)
    }

    pub fn write(
        &self,
        minted: &SignedToken,
        version: ApiVersion,
        out: &mut dyn Write,
    ) -> Result<()> {
        let status = json!({ "expirationTimestamp": timestamp(minted.expires), "token": minted.token.expose() });
        let credential = json!({ "kind": "ExecCredential", "apiVersion": version.as_str(), "spec": {}, "status": status });
        let value = credential.pointer(&self.field).unwrap_or(&Value::Null);
        let mut text = match self.format {
            Format::Off => return Ok(()),
            Format::Json if self.indented => {
                let mut bytes = Vec::new();
                value
                    .serialize(&mut Serializer::with_formatter(
                        &mut bytes,
                        PrettyFormatter::with_indent(b"    "),
                    ))
                    .map_err(Error::internal)?;
                String::from_utf8(bytes).map_err(Error::internal)?
            }
            Format::Json => value.to_string(),
            Format::Text => as_text(value),
            Format::Yaml => as_yaml(value, "").trim_start().to_owned(),
        };
        text.push('\n');
        Ok(out.write_all(text.as_bytes())?)
    }
}

fn sorted(value: &Value) -> Vec<(&String, &Value)> {
    let mut fields: Vec<(&String, &Value)> = value.as_object().into_iter().flatten().collect();
    fields.sort_by_key(|(key, _)| *key);
    fields
}

/// The AWS CLI's text form: an object's plain values on one line, then a labelled line for each object inside it.
fn as_text(value: &Value) -> String {
    let fields = sorted(value);
    let plain: Vec<&str> = value
        .as_str()
        .into_iter()
        .chain(fields.iter().filter_map(|(_, value)| value.as_str()))
        .collect();
    let nested = fields.iter().filter(|(_, value)| !sorted(value).is_empty());
    nested.fold(plain.join("\t"), |text, (key, value)| {
        format!("{text}\n{}\t{}", key.to_uppercase(), as_text(value))
    })
}

/// No value here is the user's text. Only the time needs quotes, to stay a string.
fn as_yaml(value: &Value, indent: &str) -> String {
    match value.as_str() {
        Some(time) if time.contains(':') => format!(" '{time}'"),
        Some(text) => format!(" {text}"),
        None if sorted(value).is_empty() => " {}".to_owned(),
        None => sorted(value)
            .iter()
            .map(|(key, value)| format!("\n{indent}{key}:{}", as_yaml(value, "  ")))
            .collect(),
    }
}
