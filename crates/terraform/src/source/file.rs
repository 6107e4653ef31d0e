//! What is kept of one parsed file. The bodies of resources are not, and they are most of it.

use std::collections::BTreeMap;
use std::path::Path;
use std::rc::Rc;

use ekstoken_base::os::files::MIB;

use super::error::{Fault, Unreadable};
use super::gap::{Gap, GapKind};
use crate::hcl::{self, Attribute, Block, Dialect, Expression, Place, SourceFile};

/// The size of one file. Its syntax tree is many times larger.
pub const MAX_FILE: u64 = 2 * MIB;

/// The type of the data source and the ephemeral resource that sign a token.
pub const AUTH_TYPE: &str = "aws_eks_cluster_auth";

/// How the types start of the resources that are kept in a cluster.
const CLUSTER_TYPES: [&str; 3] = ["helm_", "kubernetes_", "kubectl_"];
/// What is kept of such a resource.
const PLACING_ATTRIBUTES: [&str; 4] = ["provider", "count", "for_each", "namespace"];

/// A reference to an `aws_eks_cluster_auth`.
#[derive(Clone)]
pub struct AuthReference {
    /// Such as `data.aws_eks_cluster_auth.this`.
    pub address: String,
    pub place: Place,
    pub may_give_token: bool,
}

pub struct ParsedFile {
    pub source: Rc<SourceFile>,
    /// The name under which Terraform sees it: its own, or a `generate` block's `path`.
    pub name: String,
    /// Its top-level blocks, but for the resources.
    pub blocks: Vec<Block>,
    /// Where each resource is, by an address such as `helm_release.app`.
    pub resources: BTreeMap<String, Place>,
    /// The resources that are kept in a cluster, with only the attributes that say where.
    pub cluster_resources: Vec<Block>,
    /// The `command` of each `local-exec` provisioner.
    pub scripts: Vec<Expression>,
    pub auth_references: Vec<AuthReference>,
    /// The blocks that generate source which only their tool can work out.
    pub gaps: Vec<Gap>,
}

/// A file's text. Terraform reads only UTF-8.
pub fn decode(path: &Path, dialect: Dialect, bytes: Vec<u8>) -> Result<Rc<SourceFile>, Unreadable> {
    if bytes.len() as u64 > MAX_FILE {
        let limit = format!("more than {} MiB of text", MAX_FILE / MIB);
        return Err(Fault::OverLimit(limit).at(path, None));
    }
    match String::from_utf8(bytes) {
        Ok(text) => Ok(SourceFile::new(path, dialect, text)),
        Err(error) => {
            let valid = &error.as_bytes()[..error.utf8_error().valid_up_to()];
            let line = memchr::memchr_iter(b'\n', valid).count() + 1;
            Err(Fault::NotUtf8.at(path, Some(line)))
        }
    }
}

/// Whether the names that follow a lookup's address can lead to its token.
pub fn may_give_token(attributes: &[&str]) -> bool {
    !matches!(attributes.last(), Some(&("name" | "id" | "region")))
}

impl ParsedFile {
    /// Parses `text`, which is the file's own or has the same offsets.
    pub fn parse(source: &Rc<SourceFile>, name: &str, text: &str) -> Result<Self, Unreadable> {
        let mut file = Self {
            source: Rc::clone(source),
            name: name.to_owned(),
            blocks: Vec::new(),
            resources: BTreeMap::new(),
            cluster_resources: Vec::new(),
            scripts: Vec::new(),
            auth_references: Vec::new(),
            gaps: Vec::new(),
        };
        let names_auth = text.contains(AUTH_TYPE);
        let mut take = |block: Block| {
            if names_auth {
                block.walk(&mut |attribute| file.add_auth_references(attribute));
            }
            file.add(block);
        };
        let parsed = match source.dialect {
            Dialect::Json => hcl::parse_json(source, &mut take),
            _ => hcl::parse(source, text, &mut take).map(drop),
        };
        parsed.map_err(|error| Unreadable::of_syntax(source, error))?;
        Ok(file)
    }

    /// Whether Terraform merges this file's blocks into those of the others.
    pub fn is_override(&self) -> bool {
        let name = self.name.trim_end_matches(".json");
        let (stem, _) = name.rsplit_once('.').unwrap_or_default();
        stem == "override" || stem.ends_with("_override")
    }

    fn add(&mut self, mut block: Block) {
        block.unwrap_dynamic_blocks();
        block.is_overridden = self.is_override();
        match (block.name.as_str(), self.source.dialect) {
            ("resource", _) => self.add_resource(block),
            ("generate_hcl", Dialect::Terramate) => {
                for content in block.nested("content") {
                    content.blocks.into_iter().for_each(|inner| self.add(inner));
                }
            }
            ("provider", Dialect::Stacks) => {
                for config in block.nested("config") {
                    block.attributes.extend(config.attributes);
                    block.blocks = config.blocks;
                }
                self.blocks.push(block);
            }
            ("provider", _) if block.labels.is_empty() || block.label(0) == "provider" => {
                self.gaps.push(GapKind::Generated.at(&block.place));
            }
            ("generate" | "include", Dialect::Json) => {
                self.gaps.push(GapKind::Generated.at(&block.place))
            }
            _ => self.blocks.push(block),
        }
    }

    fn add_resource(&mut self, mut block: Block) {
        for provisioner in &block.blocks {
            if provisioner.label(0) == "local-exec" {
                self.scripts.extend(provisioner.get("command").cloned());
            }
        }
        self.resources
            .insert(block.labels.join("."), block.place.clone());
        if CLUSTER_TYPES
            .iter()
            .any(|start| block.label(0).starts_with(start))
        {
            block
                .attributes
                .retain(|it| PLACING_ATTRIBUTES.contains(&it.name.as_str()));
            block.attributes.shrink_to_fit();
            block.blocks = Vec::new();
            self.cluster_resources.push(block);
        }
    }

    fn add_auth_references(&mut self, attribute: &Attribute) {
        let is_dependency = attribute.name == "depends_on";
        attribute.value.walk(&mut |expression| {
            let names = match expression.as_literal() {
                Some(quoted) if is_dependency => quoted.split(['.', '[']).collect(),
                _ => expression.names(),
            };
            if let ["data" | "ephemeral", AUTH_TYPE, _, attributes @ ..] = names.as_slice() {
                self.auth_references.push(AuthReference {
                    address: names[..3].join("."),
                    place: expression.place().clone(),
                    may_give_token: !is_dependency && may_give_token(attributes),
                });
            }
        });
    }
}
