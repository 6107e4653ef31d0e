//! Several kubeconfig files read as one. As in kubectl, the first file to name a thing wins.

use std::path::{Path, PathBuf};

use super::schema::{Header, LISTS, NamedItem, non_empty};
use super::store::read_text;
use crate::base::error::Result;
use crate::kube::yaml::{self, Document, Node};
use crate::os::env::Environment;

/// The files to read: that of `--kubeconfig`, else those in `KUBECONFIG`, else `~/.kube/config`.
pub fn search_path(flag: Option<&Path>, env: &Environment) -> Vec<PathBuf> {
    if let Some(path) = flag {
        return vec![path.to_owned()];
    }
    let list = env.raw("KUBECONFIG").unwrap_or_default();
    let mut paths: Vec<PathBuf> = std::env::split_paths(list).collect();
    paths.retain(|path| !path.as_os_str().is_empty());
    if paths.is_empty() {
        paths.push(env.expand("~/.kube/config"));
    }
    paths
}

/// The files of a search path, for reading only. A missing file counts as empty.
pub struct MergedConfig<'a> {
    files: Vec<ParsedFile<'a>>,
}

impl<'a> MergedConfig<'a> {
    pub fn read(paths: &'a [PathBuf]) -> Result<Self> {
        let mut files = Vec::new();
        for path in paths {
            files.push(ParsedFile::read(path)?);
        }
        Ok(Self { files })
    }

    pub fn current_context(&self) -> Option<&str> {
        self.files
            .iter()
            .find_map(|file| non_empty(&file.header.current_context))
    }

    /// The first item of this name in one of the lists, and the file that holds it.
    pub fn find(&self, list: &str, name: &str) -> Result<Option<(NamedItem, &'a Path)>> {
        for file in &self.files {
            for node in file.item_nodes(list)? {
                let item = file.read_item(node)?;
                if item.name.as_deref() == Some(name) {
                    return Ok(Some((item, file.path)));
                }
            }
        }
        Ok(None)
    }
}

struct ParsedFile<'a> {
    path: &'a Path,
    header: Header,
    document: Document,
}

impl<'a> ParsedFile<'a> {
    fn read(path: &'a Path) -> Result<Self> {
        let document = yaml::parse_document(read_text(path)?, path)?;
        let header: Option<Header> = yaml::from_node(document.root(), path)?;
        let file = Self {
            path,
            header: header.unwrap_or_default(),
            document,
        };
        // kubectl refuses a file with any malformed item, so every item is read. None is kept,
        // since there may be tens of thousands.
        for (list, _) in LISTS {
            for node in file.item_nodes(list)? {
                file.read_item(node)?;
            }
        }
        Ok(file)
    }

    fn item_nodes(&self, list: &str) -> Result<Vec<Node<'_>>> {
        match self.document.root().get(list) {
            None => Ok(Vec::new()),
            Some(node) if node.is_list() || node.is_null() => Ok(node.items().collect()),
            Some(node) => Err(yaml::unexpected_shape(node, self.path)),
        }
    }

    fn read_item(&self, node: Node) -> Result<NamedItem> {
        let item: Option<NamedItem> = yaml::from_node(node, self.path)?;
        Ok(item.unwrap_or_default())
    }
}
