//! The private folder that holds the two temporary files of one `exec`.

use std::fs;
use std::io;
use std::path::PathBuf;

use ekstoken_base::error::{Error, Kind, Result};
use ekstoken_base::os::env::temporary_folder;
use ekstoken_base::os::terminal::warn;
use ekstoken_kubeconfig::{Access, KubeconfigSet};
use tempfile::TempDir;

use super::identity::FrontFile;

const PREFIX: &str = "ekstoken-exec-";
const AWS_CONFIG: &str = "aws-config";
const KUBECONFIG: &str = "kubeconfig";

pub struct Folder {
    folder: TempDir,
    id: String,
    aws_config: String,
    kubeconfig: FrontFile,
}

impl Folder {
    pub fn new() -> Result<Self> {
        let mut builder = tempfile::Builder::new();
        #[cfg(unix)]
        builder.permissions(std::os::unix::fs::PermissionsExt::from_mode(0o700));
        let folder = builder
            .prefix(PREFIX)
            .tempdir()
            .map_err(|error| unwritable(&error))?;
        let name = folder
            .path()
            .file_name()
            .unwrap_or_default()
            .to_string_lossy();
        Ok(Self {
            id: name.trim_start_matches(PREFIX).to_owned(),
            folder,
            aws_config: String::new(),
            kubeconfig: FrontFile::default(),
        })
    }

    /// Some letters and digits that tell this `exec` from any other.
    pub fn id(&self) -> &str {
        &self.id
    }

    pub fn add_aws_config(&mut self, text: &str) -> Result<PathBuf> {
        self.aws_config = text.to_owned();
        self.add(AWS_CONFIG, text)
    }

    pub fn add_kubeconfig(&mut self, file: FrontFile) -> Result<PathBuf> {
        self.kubeconfig = file;
        self.add(KUBECONFIG, &self.kubeconfig.text)
    }

    /// The folder stays if a tool saved something in it, as `aws configure` and `aws eks
    /// update-kubeconfig` do. A change of the current context is meant to be forgotten.
    pub fn remove(self) {
        if self.has_changed(AWS_CONFIG, &self.aws_config) || self.has_new_entry() {
            warn(&format!(
                "a tool saved settings in the temporary files, which are kept in {}. Run that tool \
                 again outside `ekstoken exec`, and delete the folder.",
                self.folder.keep().display()
            ));
        }
    }

    fn has_changed(&self, name: &str, written: &str) -> bool {
        fs::read_to_string(self.folder.path().join(name)).is_ok_and(|text| text != written)
    }

    /// A kubeconfig that can no longer be read may hold anything.
    fn has_new_entry(&self) -> bool {
        if !self.has_changed(KUBECONFIG, &self.kubeconfig.text) {
            return false;
        }
        let paths = [self.folder.path().join(KUBECONFIG)];
        let Ok(store) = KubeconfigSet::open(&paths, Access::Read) else {
            return true;
        };
        let counts = ["clusters", "contexts", "users"].map(|it| store.files[0].items(it).count());
        counts.iter().sum::<usize>() > self.kubeconfig.entries
    }

    fn add(&self, name: &str, text: &str) -> Result<PathBuf> {
        let path = self.folder.path().join(name);
        fs::write(&path, text).map_err(|error| unwritable(&error))?;
        Ok(path)
    }
}

fn unwritable(error: &io::Error) -> Error {
    let variable = if cfg!(windows) { "TMP" } else { "TMPDIR" };
    Kind::Input.error(
        format!(
            "cannot write a temporary profile in {}: {error}",
            temporary_folder().display()
        ),
        format!("Set {variable} to a folder that you may write"),
    )
}
