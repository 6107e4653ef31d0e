//! Reading nodes into Rust types, through serde.

use std::fmt;
use std::path::Path;

use ekstoken_base::error::{Error, Kind};
use serde::de::value::{MapDeserializer, SeqDeserializer};
use serde::de::{self, DeserializeOwned, Deserializer, IntoDeserializer, Visitor};

use crate::document::Document;
use crate::node::Node;
use crate::scalar;
use crate::tree::Shape;

/// Reads the first document of a text. `path` names the text in an error.
pub fn parse<T: DeserializeOwned>(text: &str, path: &Path) -> Result<T, Error> {
    let document =
        Document::parse(text.to_owned()).map_err(|error| error_at_line(path, error.line))?;
    from_node(document.root(), path)
}

/// Reads one node, for a caller that takes a large document a part at a time.
pub fn from_node<T: DeserializeOwned>(node: Node, path: &Path) -> Result<T, Error> {
    T::deserialize(node).map_err(|mismatch| {
        let line = mismatch.line.unwrap_or_else(|| node.line());
        error_at_line(path, line)
    })
}

fn error_at_line(path: &Path, line: usize) -> Error {
    let path = path.display();
    Kind::Input.error(
        format!("{path}, line {line}: this is not YAML of the expected shape"),
        "Correct the file",
    )
}

/// A node that does not fit its type. Serde's message is dropped, since it may quote a secret.
#[derive(Debug)]
pub struct TypeMismatch {
    line: Option<usize>,
}

impl TypeMismatch {
    fn at(node: Node) -> Self {
        Self {
            line: Some(node.line()),
        }
    }

    /// Blames `node`, unless a node inside it has been blamed already.
    fn or_at(self, node: Node) -> Self {
        match self.line {
            Some(_) => self,
            None => Self::at(node),
        }
    }
}

impl de::Error for TypeMismatch {
    fn custom<T: fmt::Display>(_message: T) -> Self {
        Self { line: None }
    }
}

impl fmt::Display for TypeMismatch {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        f.write_str("a value has the wrong type")
    }
}

impl std::error::Error for TypeMismatch {}

impl<'de> Deserializer<'de> for Node<'de> {
    type Error = TypeMismatch;

    fn deserialize_any<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        let visited = match self.shape() {
            Shape::Null => visitor.visit_unit(),
            Shape::Bool(value) => visitor.visit_bool(value),
            Shape::Number => self
                .value()
                .deserialize_any(visitor)
                .map_err(de::Error::custom),
            Shape::Plain => match scalar::yaml_1_1_boolean(self.source()) {
                Some(value) => visitor.visit_bool(value),
                None => visitor.visit_str(self.source()),
            },
            Shape::Quoted | Shape::Decoded(_) => self.deserialize_str(visitor),
            Shape::Alias(_) => self.resolved().deserialize_any(visitor),
            Shape::List => visitor.visit_seq(SeqDeserializer::new(self.items())),
            Shape::Map => visitor.visit_map(MapDeserializer::new(self.entries().into_iter())),
        };
        visited.map_err(|mismatch| mismatch.or_at(self))
    }

    /// A number or a boolean is taken as it is written, so an account ID keeps all its digits.
    fn deserialize_str<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        if self.is_null() || !self.is_scalar() {
            return Err(TypeMismatch::at(self));
        }
        visitor.visit_str(self.as_str().unwrap_or(self.source()))
    }

    fn deserialize_string<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        self.deserialize_str(visitor)
    }

    fn deserialize_option<V: Visitor<'de>>(self, visitor: V) -> Result<V::Value, TypeMismatch> {
        if self.is_null() {
            visitor.visit_none()
        } else {
            visitor.visit_some(self)
        }
    }

    /// Only a map will do. Left to itself, serde would also fill a struct from a list.
    fn deserialize_struct<V: Visitor<'de>>(
        self,
        _name: &'static str,
        _fields: &'static [&'static str],
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        if !self.is_map() {
            return Err(TypeMismatch::at(self));
        }
        self.deserialize_any(visitor)
    }

    fn deserialize_ignored_any<V: Visitor<'de>>(
        self,
        visitor: V,
    ) -> Result<V::Value, TypeMismatch> {
        visitor.visit_unit()
    }

    serde::forward_to_deserialize_any! {
        bool i8 i16 i32 i64 i128 u8 u16 u32 u64 u128 f32 f64 char bytes byte_buf
        unit unit_struct newtype_struct seq tuple tuple_struct map enum identifier
    }
}

impl<'de> IntoDeserializer<'de, TypeMismatch> for Node<'de> {
    type Deserializer = Self;

    fn into_deserializer(self) -> Self {
        self
    }
}

#[cfg(test)]
mod tests {
    use serde::Deserialize;
    use serde_json::{Value, json};

    use super::*;

    #[derive(Debug, Deserialize)]
    struct Settings {
        name: String,
        on: Option<bool>,
    }

    fn read<T: DeserializeOwned>(text: &str) -> Result<T, Error> {
        parse(text, Path::new("f"))
    }

    #[test]
    fn a_large_file_may_use_one_template_throughout() {
        let text = format!(
            "- &t {{a: b}}\n{}{}",
            "# note\n".repeat(2_000),
            "- {<<: *t, c: [d, e]}\n".repeat(12_000)
        );
        assert_eq!(read::<Vec<Value>>(&text).unwrap()[12_000]["a"], "b");
    }

    #[test]
    fn values_are_read_as_an_independent_reader_reads_them() {
        for text in [
            "",
            "[a, 'b', \"c\\n\", 'it''s', '', \"é\", ~, null, 'null', 1, -2, 1.5, '1']",
            "[true, False, yes, No, on, OFF, y, n, 'yes']",
            "[!!str 1, !!str yes, !!bool true, !!null null, !!int 1, !!binary YQ==]",
            "a: |\n  b\n  c\nd: >-\n  e\n  f\ng: h\n  i\nj:\n",
            "a: &a {k: 1}\nb: &b {k: 2, l: 2}\nc: {<<: [*a, *b], m: *a}\nd: {<<: *a, k: 3}\n",
        ] {
            let expected: Value = serde_saphyr::from_str(text).unwrap();
            assert_eq!(read::<Value>(text).unwrap(), expected, "{text}");
        }
    }

    #[test]
    fn documents_and_merge_keys_are_read_as_kubectl_reads_them() {
        for text in [
            "a: b\n---\nc: d\n",
            "a: b\n---\nc: [\n",
            "<<: {a: c}\n<<: {a: b}\n",
            "a: c\n<<: [{a: b}, {a: d}]\n",
            "<<: {a: c}\na: b\n<<: {}\n",
        ] {
            assert_eq!(read::<Value>(text).unwrap(), json!({"a": "b"}), "{text}");
        }
    }

    #[test]
    fn a_string_field_takes_a_scalar_as_it_is_written() {
        for name in ["011122223333", "1.50", "no", "True"] {
            let settings: Settings = read(&format!("name: {name}\non: yes\n")).unwrap();
            assert_eq!((settings.name.as_str(), settings.on), (name, Some(true)));
        }
    }

    #[test]
    fn an_error_gives_the_line_and_none_of_the_text() {
        for (text, line) in [
            ("- name: a\n  on: hush\n", 2),
            ("- name: a\n- name:\n    - hush\n", 3),
            ("- name: a\n- other: hush\n", 2),
            ("- name: a\n- [hush, true]\n", 2),
            ("- name: a\n- name: }hush\n", 2),
        ] {
            assert_eq!(
                read::<Vec<Settings>>(text).unwrap_err().cause,
                format!("f, line {line}: this is not YAML of the expected shape")
            );
        }
    }
}
