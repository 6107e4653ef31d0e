//! An empty home beside a simulated AWS, in which programs run with no variable of the real
//! environment.
#![expect(
    clippy::disallowed_methods,
    reason = "variables tell the tests where their programs are"
)]

mod api_server;
#[cfg(target_os = "linux")]
pub mod bus;
mod cluster;
mod moto;
mod run;
mod sign_ins;
mod terraform;

use std::collections::BTreeMap;
use std::ffi::OsStr;
#[cfg(unix)]
use std::os::unix::fs::PermissionsExt;
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};

use serde_json::Value;

pub use self::api_server::kubeconfig;
pub use self::cluster::Cluster;
pub use self::moto::Moto;
pub use self::run::{Run, Started};
pub use self::terraform::Module;
use crate::simulator::{Keys, Simulator};

/// The cluster's name, wherever a test does not care.
pub const CLUSTER: &str = "prod";

/// The binary that Cargo built, unless a packaged one is under test.
pub fn ekstoken() -> PathBuf {
    // Under Wine, Cargo's path lacks a drive.
    let built = std::path::absolute(env!("CARGO_BIN_EXE_ekstoken")).unwrap();
    std::env::var_os("EKSTOKEN_UNDER_TEST").map_or(built, PathBuf::from)
}

/// The folder that `tests/install-tools` filled.
pub fn tools() -> PathBuf {
    std::env::var_os("EKSTOKEN_TEST_TOOLS")
        .expect("this test needs real programs: run tests/run")
        .into()
}

pub fn tool(name: &str) -> PathBuf {
    let found = ["kube", "lint", "aws"]
        .map(|prefix| tools().join(prefix).join("bin").join(name))
        .into_iter()
        .find(|path| path.exists());
    found.unwrap_or_else(|| panic!("{name} is not installed: run tests/run"))
}

pub fn wait_until(what: &str, holds: impl Fn() -> bool) {
    let started = std::time::Instant::now();
    while !holds() {
        assert!(
            started.elapsed().as_secs() < 120,
            "gave up waiting until {what}"
        );
        std::thread::sleep(std::time::Duration::from_millis(20));
    }
}

pub fn wait_for_next_second() {
    let started = chrono::Utc::now().timestamp();
    wait_until("the next second", || {
        chrono::Utc::now().timestamp() > started
    });
}

/// The variable that names the home folder.
pub const HOME: &str = if cfg!(windows) { "USERPROFILE" } else { "HOME" };

/// A value for a variable such as `KUBECONFIG`.
pub fn path_list(paths: &[&str]) -> String {
    paths.join(if cfg!(windows) { ";" } else { ":" })
}

/// The text with this system's separator in its paths, as ekstoken prints those that it builds.
pub fn native(text: &str) -> String {
    text.replace('/', std::path::MAIN_SEPARATOR_STR)
}

/// Each simulator keeps its socket until the tests end, and macOS allows 256 files by default.
#[cfg(target_os = "macos")]
fn allow_many_open_files() {
    use rustix::process::{Resource, getrlimit, setrlimit};

    let mut limit = getrlimit(Resource::Nofile);
    limit.current = limit.current.map(|current| current.max(10_240));
    setrlimit(Resource::Nofile, limit).expect("the tests need 10,240 open files");
}

fn empty_home() -> tempfile::TempDir {
    let mut parent = std::env::temp_dir();
    // macOS reaches its temporary folder through a symlink, which a working folder does not show.
    if cfg!(unix) {
        parent = parent.canonicalize().unwrap();
    }
    tempfile::tempdir_in(parent).unwrap()
}

pub struct Rig {
    pub aws: Simulator,
    pub env: BTreeMap<String, String>,
    home: tempfile::TempDir,
}

impl Rig {
    /// `PATH` holds ekstoken and the system's own programs, and so no `aws`.
    pub fn new() -> Self {
        #[cfg(target_os = "macos")]
        allow_many_open_files();
        let mut rig = Self {
            aws: Simulator::start(),
            env: BTreeMap::new(),
            home: empty_home(),
        };
        std::fs::create_dir(rig.path("bin")).unwrap();
        if cfg!(unix) {
            rig.put_on_path(&ekstoken(), "ekstoken");
        }
        for (name, value) in [
            ("HOME", rig.home.path().display().to_string()),
            ("PATH", format!("{}:/usr/bin:/bin", rig.path("bin"))),
            ("LANG", "C.UTF-8".into()),
            ("BOTO_CONFIG", rig.path(".boto")),
            ("AWS_REGION", "eu-west-1".into()),
            ("AWS_ENDPOINT_URL", rig.aws.url.clone()),
            ("AWS_EC2_METADATA_DISABLED", "true".into()),
            // Should a test turn metadata on, it finds the simulator.
            ("AWS_EC2_METADATA_SERVICE_ENDPOINT", rig.aws.url.clone()),
            ("EKSTOKEN_CACHE", "file".into()),
            // Terraform and its providers spend much of their short lives collecting garbage.
            ("GOGC", "400".into()),
            // They also make keys for TLS to each other, which is a quarter of a small plan's work.
            ("TF_DISABLE_PLUGIN_TLS", "1".into()),
            // Without a desktop, `login` opens no browser.
            ("SSH_CONNECTION", "made-up".into()),
        ] {
            rig.set(name, value);
        }
        if !cfg!(target_os = "linux") {
            rig.set("XDG_CACHE_HOME", rig.path(".cache"));
        }
        if cfg!(windows) {
            rig.set_windows_variables();
        }
        rig
    }

    fn set_windows_variables(&mut self) {
        // Sockets do not work without this one.
        let system = std::env::var("SystemRoot").unwrap();
        // A link to ekstoken could not be removed while any test runs the program.
        let built = ekstoken().parent().unwrap().display().to_string();
        let path = format!("{};{built};{system}\\System32", self.path("bin"));
        let home = self.env["HOME"].clone();
        self.set("SystemRoot", system)
            .set("PATH", path)
            .set("PATHEXT", ".COM;.EXE;.BAT;.CMD")
            .set("USERPROFILE", &home)
            .set("TEMP", home);
        // Helpers in the tests print a file with `cat`.
        self.write("bin/cat.cmd", "@type \"%~f1\"\r\n");
    }

    pub fn put_on_path(&self, program: &Path, name: &str) {
        let link = self.path(&format!("bin/{name}{}", std::env::consts::EXE_SUFFIX));
        #[cfg(unix)]
        std::os::unix::fs::symlink(program, link).unwrap();
        // A symlink takes a privilege on Windows, and a hard link cannot cross drives.
        #[cfg(windows)]
        if std::fs::hard_link(program, &link).is_err() {
            std::fs::copy(program, link).unwrap();
        }
    }

    /// The full path at which `PATH` has ekstoken.
    pub fn ekstoken_on_path(&self) -> String {
        if cfg!(windows) {
            ekstoken().display().to_string()
        } else {
            self.path("bin/ekstoken")
        }
    }

    /// With the exported keys of a user called `dev`.
    pub fn signed_in() -> Self {
        let mut rig = Self::new();
        rig.become_user("dev");
        rig
    }

    pub fn set(&mut self, name: &str, value: impl ToString) -> &mut Self {
        self.env.insert(name.to_owned(), value.to_string());
        self
    }

    pub fn unset(&mut self, name: &str) -> &mut Self {
        self.env.remove(name);
        self
    }

    pub fn export(&mut self, keys: &Keys) -> &mut Self {
        self.set("AWS_ACCESS_KEY_ID", &keys.id)
            .set("AWS_SECRET_ACCESS_KEY", &keys.secret)
            .unset("AWS_SESSION_TOKEN");
        self.env.extend(
            keys.token
                .clone()
                .map(|token| ("AWS_SESSION_TOKEN".into(), token)),
        );
        self
    }

    pub fn become_user(&mut self, name: &str) -> &mut Self {
        let keys = self.aws.user(name);
        self.export(&keys)
    }

    pub fn become_role(&mut self, name: &str) -> &mut Self {
        let keys = self.aws.session(name);
        self.export(&keys)
    }

    pub fn sign_out(&mut self) -> &mut Self {
        self.unset("AWS_ACCESS_KEY_ID")
            .unset("AWS_SECRET_ACCESS_KEY")
            .unset("AWS_SESSION_TOKEN")
    }

    /// The absolute path of something in the home. It has `/` between its names on Windows too,
    /// since `\` is an escape in the arguments of [`Self::command`].
    pub fn path(&self, relative: &str) -> String {
        let path = self.home.path().join(relative).display().to_string();
        path.replace(std::path::MAIN_SEPARATOR, "/")
    }

    pub fn write(&self, relative: &str, contents: impl AsRef<[u8]>) -> String {
        let path = self.path(relative);
        std::fs::create_dir_all(Path::new(&path).parent().unwrap()).unwrap();
        std::fs::write(&path, contents).unwrap();
        path
    }

    pub fn read(&self, relative: &str) -> String {
        std::fs::read_to_string(self.path(relative)).unwrap()
    }

    /// A file's data, as a reader other than the editor sees it.
    pub fn yaml(&self, relative: &str) -> Value {
        serde_saphyr::from_str(&self.read(relative)).unwrap()
    }

    #[cfg(unix)]
    pub fn mode(&self, relative: &str) -> u32 {
        std::fs::metadata(self.path(relative))
            .unwrap()
            .permissions()
            .mode()
            & 0o777
    }

    #[cfg(unix)]
    pub fn set_mode(&self, relative: &str, mode: u32) {
        std::fs::set_permissions(self.path(relative), PermissionsExt::from_mode(mode)).unwrap();
    }

    pub fn make_read_only(&self, relative: &str) {
        let path = self.path(relative);
        let mut permissions = std::fs::metadata(&path).unwrap().permissions();
        permissions.set_readonly(true);
        std::fs::set_permissions(path, permissions).unwrap();
    }

    /// Makes the cache folder a copy of `tests/stored`.
    pub fn use_stored_samples(&self) {
        let stored = concat!(env!("CARGO_MANIFEST_DIR"), "/tests/stored");
        let stored = std::path::absolute(stored).unwrap();
        for file in self.files(stored.to_str().unwrap()) {
            let name = file.strip_prefix(&stored).unwrap();
            let copy = format!(".cache/ekstoken/{}", name.display());
            self.write(&copy, std::fs::read(&file).unwrap());
        }
    }

    /// Every file under a folder of the home.
    pub fn files(&self, relative: &str) -> Vec<PathBuf> {
        let entries = std::fs::read_dir(self.path(relative))
            .into_iter()
            .flatten()
            .flatten()
            .map(|entry| entry.path());
        entries
            .flat_map(|path| {
                if path.is_dir() {
                    self.files(path.to_str().unwrap())
                } else {
                    vec![path]
                }
            })
            .collect()
    }

    /// `args` are split as a shell would.
    pub fn command(&self, program: impl AsRef<OsStr>, args: &str) -> Command {
        let mut command = Command::new(program);
        command
            .args(shlex::split(args).unwrap())
            .env_clear()
            .envs(&self.env)
            .current_dir(self.home.path());
        command
            .stdin(Stdio::null())
            .stdout(Stdio::piped())
            .stderr(Stdio::piped());
        command
    }

    pub fn start(&self, command: &mut Command) -> Started<'_> {
        Started::new(self, command)
    }

    pub fn run(&self, args: &str) -> Run<'_> {
        self.start(&mut self.command(ekstoken(), args)).finish()
    }

    pub fn run_in(&self, folder: &str, args: &str) -> Run<'_> {
        let folder = self.path(folder);
        std::fs::create_dir_all(&folder).unwrap();
        self.start(self.command(ekstoken(), args).current_dir(folder))
            .finish()
    }

    pub fn start_token(&self, options: &str) -> Started<'_> {
        self.start(&mut self.command(
            ekstoken(),
            &format!("token --cluster-name {CLUSTER} {options}"),
        ))
    }

    pub fn token(&self, options: &str) -> Run<'_> {
        self.start_token(options).finish()
    }

    pub fn tool(&self, name: &str, args: &str) -> Run<'_> {
        self.start(&mut self.command(tool(name), args)).finish()
    }

    /// Who the cluster takes kubectl for.
    pub fn kubectl_user(&self, options: &str) -> Value {
        self.tool("kubectl", &format!("auth whoami -o json {options}"))
            .ok()
            .json()["status"]["userInfo"]["username"]
            .take()
    }

    pub fn shell(&self, script: &str) -> Run<'_> {
        self.start(self.command("sh", "-c").arg(script)).finish()
    }
}

impl Keys {
    /// The lines of a profile that holds these keys.
    pub fn as_settings(&self) -> String {
        let token = self
            .token
            .as_ref()
            .map(|token| format!("aws_session_token = {token}\n"))
            .unwrap_or_default();
        format!(
            "aws_access_key_id = {}\naws_secret_access_key = {}\n{token}",
            self.id, self.secret
        )
    }
}
