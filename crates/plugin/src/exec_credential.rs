//! The ExecCredential, in each form that scripts ask the AWS CLI and the authenticator for.

use std::collections::BTreeMap;
use std::io::Write;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::host::ApiVersion;
use ekstoken_base::time::timestamp;
use ekstoken_broker::SignedToken;
use serde::Serialize;
use serde_json::ser::{PrettyFormatter, Serializer};
use serde_json::{Value, json};

const FIELDS: [&str; 6] = [
    "kind",
    "apiVersion",
    "spec",
    "status",
    "status.expirationTimestamp",
    "status.token",
];

#[derive(Clone, Copy, PartialEq, Eq)]
pub enum ReplyFormat {
    CompactJson,
    /// As the AWS CLI prints it.
    IndentedJson,
    Text,
    Yaml,
    Nothing,
}

/// Which part of the credential to print, and how.
pub struct Reply {
    /// A JSON pointer. It is empty for the whole credential.
    field: String,
    format: ReplyFormat,
}

impl Reply {
    pub fn new(query: Option<&str>, format: ReplyFormat) -> Result<Self> {
        let path = query.unwrap_or("@").replace(['"', ' '], "");
        let field = if path == "@" {
            String::new()
        } else if FIELDS.contains(&path.as_str()) {
            format!("/{}", path.replace('.', "/"))
        } else {
            return Err(Kind::Usage.error(
                "--query takes a field's path, not any JMESPath",
                format!("Give one of {}", FIELDS.join(", ")),
            ));
        };
        Ok(Self { field, format })
    }

    /// Whether a Kubernetes client can read it.
    pub fn is_credential(&self) -> bool {
        self.field.is_empty() && !matches!(self.format, ReplyFormat::Text | ReplyFormat::Nothing)
    }

    pub fn write(
        &self,
        signed: &SignedToken,
        version: ApiVersion,
        out: &mut dyn Write,
    ) -> Result<()> {
        let credential = json!({
            "kind": "ExecCredential",
            "apiVersion": version.as_str(),
            "spec": {},
            "status": {
                "expirationTimestamp": timestamp(signed.expires),
                "token": signed.token.expose(),
            },
        });
        let value = credential.pointer(&self.field).unwrap_or(&Value::Null);
        let mut text = match self.format {
            ReplyFormat::Nothing => return Ok(()),
            ReplyFormat::CompactJson => value.to_string(),
            ReplyFormat::IndentedJson => as_indented_json(value)?,
            ReplyFormat::Text => as_text(value),
            ReplyFormat::Yaml => as_yaml(value, "").trim_start().to_owned(),
        };
        text.push('\n');
        Ok(out.write_all(text.as_bytes())?)
    }
}

/// A reply with no credential, whose kind is a message. A client prints a kind that it does not
/// know, even where it hides the plugin's stderr.
pub fn message_reply(message: &str, version: ApiVersion) -> String {
    // Double quotes would come out escaped.
    let reply = json!({ "apiVersion": version.as_str(), "kind": message.replace('"', "'") });
    format!("{reply}\n")
}

/// An object's fields in the order of their names. Any other value has none.
fn sorted_fields(value: &Value) -> BTreeMap<&String, &Value> {
    value.as_object().into_iter().flatten().collect()
}

fn as_indented_json(value: &Value) -> Result<String> {
    let formatter = PrettyFormatter::with_indent(b"    ");
    let mut serializer = Serializer::with_formatter(Vec::new(), formatter);
    value.serialize(&mut serializer).map_err(Error::internal)?;
    String::from_utf8(serializer.into_inner()).map_err(Error::internal)
}

/// The AWS CLI's text form: an object's plain values on one line, then a labelled line for each
/// object inside it.
fn as_text(value: &Value) -> String {
    if let Some(text) = value.as_str() {
        return text.to_owned();
    }
    let fields = sorted_fields(value);
    let plain: Vec<&str> = fields.values().filter_map(|field| field.as_str()).collect();
    let mut text = plain.join("\t");
    for (name, field) in fields {
        if !sorted_fields(field).is_empty() {
            text += &format!("\n{}\t{}", name.to_uppercase(), as_text(field));
        }
    }
    text
}

/// No value here is the user's text. Only the time needs quotes, to stay a string.
fn as_yaml(value: &Value, indent: &str) -> String {
    let fields = sorted_fields(value);
    match value.as_str() {
        Some(time) if time.contains(':') => format!(" '{time}'"),
        Some(text) => format!(" {text}"),
        None if fields.is_empty() => " {}".to_owned(),
        None => fields
            .iter()
            .map(|(name, field)| format!("\n{indent}{name}:{}", as_yaml(field, "  ")))
            .collect(),
    }
}
