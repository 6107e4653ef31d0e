//! YAML, and so JSON: reading it into types, and editing it without disturbing the rest.
//!
//! There is one reader. It makes a [`Document`], whose nodes know their place in the text.
//! [`parse`] turns such nodes into types, and [`rewrite`] edits the text around them.

mod builder;
mod deserialize;
mod document;
mod emit;
mod node;
mod patch;
mod scalar;
mod tree;

pub use self::deserialize::{from_node, parse};
pub use self::document::Document;
pub use self::document::ParseError;
pub use self::node::Node;
pub use self::patch::{ExactTexts, rewrite};
pub use self::tree::NodeId;
