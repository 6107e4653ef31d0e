//! One file of a Terragrunt unit's configuration, and the paths that its expressions give. The
//! functions are those of <https://terragrunt.gruntwork.io/docs/reference/hcl/functions/>.

use std::path::{Path, PathBuf};
use std::rc::Rc;

use crate::hcl::{Block, Expression, Node};
use crate::source::selection::{folder_of, real_folder, relative_path};

/// How many parts of a path's expression are followed, which ends a circle of locals.
const MAX_PATH_STEPS: usize = 64;

pub struct Config {
    pub body: Block,
    /// The real folder of the unit that loads it.
    pub unit: PathBuf,
    /// The files that it includes, by their labels.
    pub includes: Vec<(String, Rc<Self>)>,
}

impl Config {
    pub fn folder(&self) -> PathBuf {
        folder_of(&self.body.place.file.path)
    }

    /// `None` if only Terragrunt can work it out.
    pub fn text(&self, expression: &Expression) -> Option<String> {
        let mut steps = MAX_PATH_STEPS;
        self.follow(expression, &mut steps)
    }

    fn follow(&self, expression: &Expression, steps: &mut usize) -> Option<String> {
        *steps = steps.checked_sub(1)?;
        match (expression.names().as_slice(), expression.node()) {
            (["local", name], _) => self.local(name, steps),
            (["include", label, "locals", name], _) => self.included(label)?.local(name, steps),
            (_, Node::Text(text)) => Some(text.clone()),
            (_, Node::Parenthesis(inner)) => self.follow(inner, steps),
            (_, Node::Template { parts, .. }) => {
                parts.iter().map(|it| self.follow(it, steps)).collect()
            }
            _ => {
                let (function, arguments) = expression.as_call()?;
                let argument = match arguments.first() {
                    Some(first) => Some(self.follow(first, steps)?),
                    None => None,
                };
                let path = self.call(function, argument.as_deref())?;
                path.into_os_string().into_string().ok()
            }
        }
    }

    fn local(&self, name: &str, steps: &mut usize) -> Option<String> {
        let blocks = self.body.nested("locals");
        self.follow(blocks.iter().find_map(|locals| locals.get(name))?, steps)
    }

    fn included(&self, label: &str) -> Option<&Self> {
        let (_, config) = self.includes.iter().find(|(name, _)| name == label)?;
        Some(config)
    }

    fn call(&self, function: &str, argument: Option<&str>) -> Option<PathBuf> {
        let unit = self.unit.as_path();
        let between = |from: &Path, to: &Path| Path::new(".").join(relative_path(from, to));
        let repository = || unit.ancestors().find(|above| above.join(".git").exists());
        Some(match function {
            "get_terragrunt_dir" | "get_original_terragrunt_dir" => unit.to_owned(),
            "get_parent_terragrunt_dir" => self.parent(argument)?,
            "path_relative_to_include" => between(&self.parent(argument)?, unit),
            "path_relative_from_include" => between(unit, &self.parent(argument)?),
            "get_repo_root" | "get_path_to_repo_root" => repository()?.to_owned(),
            "get_path_from_repo_root" => between(repository()?, unit),
            "find_in_parent_folders" => {
                let name = argument.unwrap_or("terragrunt.hcl");
                let mut paths = unit.ancestors().skip(1).map(|above| above.join(name));
                paths.find(|path| path.exists())?
            }
            "dirname" => folder_of(Path::new(argument?)),
            "basename" => Path::new(argument?).file_name()?.into(),
            _ => return None,
        })
    }

    /// The real folder of the included file that a function means. With none, it is this file's.
    fn parent(&self, label: Option<&str>) -> Option<PathBuf> {
        let config = match (self.includes.as_slice(), label) {
            ([], _) => self,
            ([(_, only)], _) => only,
            (_, label) => self.included(label?)?,
        };
        Some(real_folder(&config.folder()))
    }
}
