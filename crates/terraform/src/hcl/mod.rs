//! HCL, read into a syntax tree and written as `terraform fmt` lays it out.
//!
//! The parser is ours because hcl-edit, which the other Rust readers are built on, rejects valid
//! files: a repeated key, and a heredoc with a line that only starts with its marker.

mod code;
mod json;
mod parser;
mod place;
mod syntax;
mod template;
#[cfg(test)]
mod tests;

pub(crate) use self::code::Arguments;
pub use self::code::{BlockCode, Code, exec_attributes, presence_check};
pub(crate) use self::json::parse_json;
pub use self::parser::is_identifier;
pub(crate) use self::parser::{SyntaxError, parse, parse_body, parse_template};
pub(crate) use self::place::{Dialect, Place, SourceFile};
pub(crate) use self::syntax::{
    Attribute, Block, Expression, Form, Node, Operator, Repetition, Step,
};
