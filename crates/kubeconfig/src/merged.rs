//! Several kubeconfig files read as one. As in kubectl, the first file to name a thing wins.

use std::path::{Path, PathBuf};

use ekstoken_base::error::Result;
use ekstoken_yaml::{Document, Node};

use crate::schema::NamedItem;
use crate::store::read_document;

/// The files of a search path, for reading only. A missing file counts as empty.
pub struct MergedConfig<'a> {
    files: Vec<(&'a Path, Document)>,
}

impl<'a> MergedConfig<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            files.push((path.as_path(), read_document(path)?));
        }
        Ok(Self { files })
    }

    pub fn current_context(&self) -> Option<&str> {
        for (_, document) in &self.files {
            if let Some(name) = document.root().get_str("current-context")
                && !name.is_empty()
            {
                return Some(name);
            }
        }
        None
    }

    /// The first item of this name in one of the lists, and the file that holds it.
    pub fn find(&self, list: &str, name: &str) -> Result<Option<(NamedItem, &'a Path)>> {
        for (path, document) in &self.files {
            let mut items = document.root().get(list).into_iter().flat_map(Node::items);
            if let Some(item) = items.find(|item| item.get_str("name") == Some(name)) {
                return Ok(Some((ekstoken_yaml::from_node(item, path)?, path)));
            }
        }
        Ok(None)
    }
}
