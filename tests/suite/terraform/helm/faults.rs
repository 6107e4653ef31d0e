//! Each fault at each moment of a run, once with the AWS CLI as the plugin and once after
//! `convert`. ekstoken never leaves more releases pending, or out of state, than the CLI does.
#![expect(clippy::print_stdout, reason = "--show-output gives the comparison")]

use std::time::Duration;

use crate::rig::{Cluster, Module, Rig, Started, tool, wait_for_next_second, wait_until};
use crate::simulator::{PortForward, role_arn};

/// A release waits for its pod while `hold` is true, since nothing in this cluster starts one. It
/// is not deleted before the test takes the finalizer off.
const TEMPLATE: &str = r#"apiVersion: v1
kind: ConfigMap
metadata:
  name: {{ .Release.Name }}
  finalizers: {{ if .Values.finalizer }}[example.com/held]{{ else }}[]{{ end }}
{{- if .Values.hold }}
---
apiVersion: v1
kind: Pod
metadata: { name: {{ .Release.Name }} }
spec: { containers: [{ name: app, image: app }] }
{{- end }}
"#;

/// With a gate, one release is read before it, and two after it.
const RELEASES: &str = r#"
variable "hold" { default = false }
variable "finalizer" { type = bool }
variable "timeout" { default = 180 }

locals {
  values = [jsonencode({ hold = var.hold, finalizer = var.finalizer })]
}

resource "helm_release" "first" {
  name    = "first"
  chart   = "./chart"
  values  = local.values
  timeout = var.timeout
  atomic  = true
}

resource "helm_release" "other" {
  count   = 2
  name    = "other-${count.index}"
  chart   = "./chart"
  values  = local.values
  timeout = var.timeout
  atomic  = true
  # gate
}
"#;
const GATE: &str = r#"
data "external" "gate" {
  depends_on = [helm_release.first]
  program    = ["sh", "-c", "touch ../waiting; while [ -e ../closed ]; do sleep 0.1; done; echo {}"]
}
"#;
const NAMES: [(&str, &str); 3] = [
    ("first", "helm_release.first"),
    ("other-0", "helm_release.other[0]"),
    ("other-1", "helm_release.other[1]"),
];
/// An API server remembers a good token for 10 s.
const TOKEN_MEMORY: Duration = Duration::from_secs(11);

#[derive(Clone, Copy, Debug, PartialEq)]
enum Fault {
    UnauthorizedOnce,
    UnauthorizedFor15Seconds,
    UnauthorizedForGood,
    Forbidden,
    DeadServer,
}

#[derive(Clone, Copy, Debug, PartialEq)]
enum Moment {
    BeforeFirstRequest,
    InRefresh,
    InInstall,
    InUpgrade,
    InDelete,
}

#[derive(Clone, Copy, PartialEq)]
enum Plugin {
    AwsCli,
    Ekstoken,
}

#[derive(Debug, Default, PartialEq)]
struct Damage {
    pending: usize,
    out_of_state: usize,
}

impl Fault {
    fn is_401(self) -> bool {
        !matches!(self, Self::Forbidden | Self::DeadServer)
    }

    fn passes(self) -> bool {
        matches!(
            self,
            Self::UnauthorizedOnce | Self::UnauthorizedFor15Seconds
        )
    }
}

fn compare(program: &'static str, fault: Fault, moment: Moment) {
    let theirs = Trial::new(program, Plugin::AwsCli, fault, moment).run();
    let ours = Trial::new(program, Plugin::Ekstoken, fault, moment).run();
    println!("{program}, {fault:?}, {moment:?}: the AWS CLI {theirs:?}, ekstoken {ours:?}");
    assert!(ours.pending <= theirs.pending && ours.out_of_state <= theirs.out_of_state);

    let is_preventable = fault.passes()
        || moment == Moment::BeforeFirstRequest
        || (moment == Moment::InRefresh && fault.is_401());
    if is_preventable {
        assert_eq!(ours, Damage::default());
    }
}

struct Trial {
    plugin: Plugin,
    fault: Fault,
    moment: Moment,
    forward: PortForward,
    cluster: Cluster,
    module: Module,
    rig: Rig,
}

impl Trial {
    fn new(program: &'static str, plugin: Plugin, fault: Fault, moment: Moment) -> Self {
        let mut rig = Rig::new();
        let cluster = Cluster::start(&rig);
        let forward = PortForward::start("127.0.0.1", &cluster.url);
        let exec = r#"command = "aws"
            args = ["eks", "get-token", "--cluster-name", "prod"]"#;
        let mut hcl = cluster
            .helm_provider(exec)
            .replace(&cluster.url, &forward.url)
            + RELEASES;
        if moment == Moment::InRefresh {
            hcl = hcl.replace("# gate", "depends_on = [data.external.gate]") + GATE;
        }
        if plugin == Plugin::Ekstoken {
            rig.write("module/main.tf", &hcl);
            rig.run("terraform convert module").ok();
            hcl = rig.read("module/main.tf");
        } else {
            rig.put_on_path(&tool("aws"), "aws");
            // The CLI would put the simulator's address in its token. It calls nothing here.
            rig.set("AWS_IGNORE_CONFIGURED_ENDPOINT_URLS", "true");
        }
        let module = Module::init(&mut rig, program, &hcl);
        rig.write("module/chart/templates/map.yaml", TEMPLATE);
        rig.become_role("deployer")
            .set("TF_VAR_finalizer", moment == Moment::InDelete);
        if fault == Fault::DeadServer {
            // Helm waits all this time for the server to come back, and so does ekstoken.
            rig.set("TF_VAR_timeout", 40).set("EKSTOKEN_TIMEOUT", 8);
        }
        Self {
            plugin,
            fault,
            moment,
            forward,
            cluster,
            module,
            rig,
        }
    }

    fn run(&self) -> Damage {
        self.grant_rights();
        if self.moment != Moment::InInstall {
            self.module.run(&self.rig, "apply -auto-approve").ok();
            // Helm dates a write in whole seconds, so these could pass for the next run's.
            wait_for_next_second();
        }
        let mut started = self.start_and_break();
        if self.fault.passes() {
            self.wait_out_fault(&mut started);
            while is_running(&mut started) {
                self.let_releases_finish();
                std::thread::sleep(Duration::from_secs(2));
            }
        }
        let run = started.finish();
        println!("{run}");
        self.mend();

        let damage = self.damage();
        if self.plugin == Plugin::Ekstoken && damage == Damage::default() {
            self.let_releases_finish();
            let verb = match self.moment {
                Moment::InDelete => "destroy",
                _ => "apply",
            };
            // The fault has cost no more than this second run.
            self.module
                .run(&self.rig, &format!("{verb} -auto-approve"))
                .ok();
            assert_eq!(self.damage(), Damage::default());
        }
        damage
    }

    /// Starts Terraform, and the fault at its moment.
    fn start_and_break(&self) -> Started<'_> {
        let start = |args| self.rig.start(&mut self.module.command(&self.rig, args));
        let count = |args| self.cluster.admin(&self.rig, args).stdout.lines().count();
        let started = match self.moment {
            Moment::BeforeFirstRequest => {
                self.begin_fault();
                return start("destroy -auto-approve");
            }
            Moment::InRefresh => {
                self.rig.shell("touch closed && rm waiting").ok();
                let started = start("apply -auto-approve");
                let waiting = self.rig.path("waiting");
                wait_until("the refresh is at the gate", || {
                    std::fs::exists(&waiting).unwrap()
                });
                started
            }
            Moment::InInstall | Moment::InUpgrade => {
                let started = start("apply -auto-approve -var hold=true");
                wait_until("every release waits", || count("get pods -o name") == 3);
                started
            }
            Moment::InDelete => {
                self.module.run(&self.rig, "plan -destroy -out saved").ok();
                let started = start("apply saved");
                let deleting = "get secrets -l status=uninstalling -o name";
                wait_until("every release waits", || count(deleting) == 3);
                started
            }
        };
        self.begin_fault();
        if self.moment == Moment::InRefresh {
            if self.fault.is_401() {
                std::thread::sleep(TOKEN_MEMORY);
            }
            self.rig.shell("rm closed").ok();
        }
        started
    }

    fn begin_fault(&self) {
        match self.fault {
            Fault::UnauthorizedOnce => self.rig.aws.world().staged_rejections = 1,
            Fault::UnauthorizedFor15Seconds | Fault::UnauthorizedForGood => {
                self.rig.aws.world().staged_rejections = usize::MAX;
            }
            Fault::Forbidden => {
                self.cluster
                    .admin(&self.rig, "delete clusterrolebinding deployer")
                    .ok();
                let check = format!("auth can-i list secrets --as {}", role_arn("deployer"));
                wait_until("the rights are gone", || {
                    self.cluster.admin(&self.rig, &check).code == Some(1)
                });
            }
            Fault::DeadServer => self.forward.cut(),
        }
    }

    fn wait_out_fault(&self, started: &mut Started) {
        wait_until("the cluster has answered 401", || {
            !matches!(self.rig.aws.world().staged_rejections, 1 | usize::MAX)
        });
        if self.fault == Fault::UnauthorizedFor15Seconds {
            for _ in 0..15 {
                if is_running(started) {
                    std::thread::sleep(Duration::from_secs(1));
                }
            }
        }
        self.rig.aws.world().staged_rejections = 0;
    }

    fn mend(&self) {
        self.rig.aws.world().staged_rejections = 0;
        self.forward.restore();
        if self.fault == Fault::Forbidden {
            self.grant_rights();
        }
    }

    fn grant_rights(&self) {
        let user = role_arn("deployer");
        let bind =
            format!("create clusterrolebinding deployer --clusterrole cluster-admin --user {user}");
        self.cluster.admin(&self.rig, &bind).ok();
    }

    /// An object that has gone meanwhile is no failure.
    fn let_releases_finish(&self) {
        let names = "first other-0 other-1";
        let ready = r#"{"status":{"conditions":[{"type":"Ready","status":"True"}]}}"#;
        let released = r#"{"metadata":{"finalizers":null}}"#;
        let patch = match self.moment {
            Moment::InInstall | Moment::InUpgrade => {
                format!("patch pod {names} --subresource status -p '{ready}'")
            }
            Moment::InDelete => format!("patch configmap {names} -p '{released}'"),
            Moment::BeforeFirstRequest | Moment::InRefresh => return,
        };
        self.cluster.admin(&self.rig, &patch);
    }

    fn damage(&self) -> Damage {
        let revisions = self
            .cluster
            .admin(&self.rig, "get secrets -l owner=helm -o json");
        let revisions = revisions.ok().json();
        let in_state = self.module.resources(&self.rig);
        let mut damage = Damage::default();
        for (name, address) in NAMES {
            let labels = revisions["items"].as_array().unwrap().iter();
            let labels = labels.map(|item| &item["metadata"]["labels"]);
            // They are listed by name, which ends in the revision's number.
            let Some(latest) = labels.rev().find(|labels| labels["name"] == name) else {
                continue;
            };
            damage.pending +=
                usize::from(latest["status"].as_str().unwrap().starts_with("pending"));
            damage.out_of_state += usize::from(!in_state.iter().any(|it| it == address));
        }
        damage
    }
}

fn is_running(started: &mut Started) -> bool {
    started.child.try_wait().unwrap().is_none()
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn one_401_leaves_no_upgrade_pending() {
    compare("terraform", Fault::UnauthorizedOnce, Moment::InUpgrade);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn one_401_in_a_refresh_drops_no_release() {
    compare("tofu", Fault::UnauthorizedOnce, Moment::InRefresh);
}

#[test]
#[ignore = "needs real programs: run tests/run"]
fn a_dead_server_drops_no_release() {
    compare("tofu", Fault::DeadServer, Moment::BeforeFirstRequest);
}

/// These take minutes, and belong to a release.
mod every_helm_fault {
    macro_rules! at_every_moment {
        ($($name:ident: $fault:ident),*) => {$(
            mod $name {
                use super::super::{Fault, Moment, compare};

                at_every_moment!(@ $fault, before_the_first_request: BeforeFirstRequest,
                    in_a_refresh: InRefresh, in_an_install: InInstall, in_an_upgrade: InUpgrade,
                    in_a_delete: InDelete);
            }
        )*};
        (@ $fault:ident, $($name:ident: $moment:ident),*) => {$(
            #[test]
            #[ignore = "needs real programs: run tests/run --helm-faults"]
            fn $name() {
                for program in ["terraform", "tofu"] {
                    compare(program, Fault::$fault, Moment::$moment);
                }
            }
        )*};
    }

    at_every_moment!(
        one_401: UnauthorizedOnce,
        fifteen_seconds_of_401: UnauthorizedFor15Seconds,
        lasting_401: UnauthorizedForGood,
        lasting_403: Forbidden,
        dead_server: DeadServer
    );
}
