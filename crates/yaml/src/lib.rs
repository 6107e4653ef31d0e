//! YAML, and so JSON: reading it into types, with the place of each node in the text.
//!
//! There is one reader. It makes a [`Document`], and [`parse`] turns its nodes into types. [`emit`]
//! writes values. The kubeconfig crate edits a text in place with the two.

mod builder;
mod deserialize;
mod document;
pub mod emit;
mod node;
mod scalar;
mod tree;

pub use self::deserialize::{from_node, parse};
pub use self::document::{Document, ParseError};
pub use self::node::Node;
pub use self::tree::{NodeId, Shape};
