//! The parsed files of one folder.

use std::io;
use std::path::Path;

use ekstoken_base::os::files::{self, MIB};

use super::error::{Fault, Unreadable};
use super::file::{FileKind, SourceFile};
use super::find::Listing;
use super::limits::{MAX_FILE, MAX_FOLDER};
use super::module::{Module, Tool};
use super::terragrunt::{self, Unfollowed};

/// The source of one module, from a folder on disk or from a saved plan.
#[derive(Default)]
pub struct Folder {
    /// The `.tf` and `.tofu` files, and what the Terragrunt files generate.
    pub files: Vec<SourceFile>,
    pub unreadable: Vec<Unreadable>,
    /// The `generate` blocks whose contents only Terragrunt can work out.
    pub unfollowed: Vec<Unfollowed>,
    size: u64,
}

impl Folder {
    pub fn read(listing: &Listing) -> Self {
        let mut folder = Self::default();
        for path in &listing.files {
            match read_regular_file(path) {
                Ok(bytes) => folder.add(path, bytes),
                Err(error) => folder.unreadable.push(Fault::Io(error).at(path, None)),
            }
        }
        folder
    }

    /// Parses one more file, unless its name is not that of a source file.
    pub fn add(&mut self, path: &Path, bytes: Vec<u8>) {
        let Some(kind) = FileKind::of(path) else {
            return;
        };
        if let Err(unreadable) = self.parse(path, kind, bytes) {
            self.unreadable.push(unreadable);
        }
    }

    /// The module as Terraform loads it and, if there is a `.tofu` file, as OpenTofu does. A file
    /// that both load is in both.
    pub fn modules(&self) -> Vec<Module<'_>> {
        let mut modules: Vec<Module> = vec![Module::new(&self.files, Tool::Terraform)];
        if self.files.iter().any(|file| file.name.ends_with(".tofu")) {
            modules.push(Module::new(&self.files, Tool::OpenTofu));
        }
        modules
    }

    fn parse(&mut self, path: &Path, kind: FileKind, bytes: Vec<u8>) -> Result<(), Unreadable> {
        if kind == FileKind::Json {
            return Err(Fault::Json.at(path, None));
        }
        if kind == FileKind::Terragrunt && !terragrunt::may_generate(&bytes) {
            return Ok(());
        }
        let size = bytes.len() as u64;
        if size > MAX_FILE {
            let limit = format!("more than {} MiB of text", MAX_FILE / MIB);
            return Err(Fault::OverLimit(limit).at(path, None));
        }
        if self.size + size > MAX_FOLDER {
            let limit = format!("more than {} MiB of source in its folder", MAX_FOLDER / MIB);
            return Err(Fault::OverLimit(limit).at(path, None));
        }
        self.size += size;

        let file = SourceFile::parse(path, kind, bytes)?;
        if kind == FileKind::Terragrunt {
            let generated = terragrunt::generated_by(&file);
            self.files.extend(generated.files);
            self.unreadable.extend(generated.unreadable);
            self.unfollowed.extend(generated.unfollowed);
        } else {
            self.files.push(file);
        }
        Ok(())
    }
}

/// Opening a pipe would block.
fn read_regular_file(path: &Path) -> io::Result<Vec<u8>> {
    if !path.metadata()?.is_file() {
        return Err(io::Error::other("it is not a regular file"));
    }
    files::read(path, MAX_FILE)
}
