//! AWS on loopback. It checks every signature with code that shares nothing with the signer.

mod ec2;
mod eks;
mod http;
mod platform;
mod portal;
mod proxy;
mod s3;
mod sigv4;
mod sso;
mod sts;
mod tls;
mod verifier;

use std::collections::{HashMap, VecDeque};
use std::sync::{Arc, Mutex, MutexGuard};
use std::time::Duration;

use chrono::{DateTime, SecondsFormat, TimeDelta, Utc};

pub use self::http::{Request, Response, serve};
pub use self::proxy::{PortForward, Proxy};
pub use self::tls::Authority;
pub use self::verifier::token_url;

pub const ACCOUNT: &str = "111122223333";

#[derive(Clone, Debug)]
pub struct Keys {
    pub id: String,
    pub secret: String,
    pub token: Option<String>,
    pub arn: String,
    pub expires: Option<DateTime<Utc>>,
}

#[derive(Clone, Default)]
pub struct Role {
    /// Names of the users and roles that may assume it. `None` is anyone but the role itself.
    pub trusts: Option<Vec<String>>,
    pub external_id: Option<String>,
    pub mfa_code: Option<String>,
    /// Whether it denies an MFA session, as a condition on `aws:MultiFactorAuthAge` does.
    pub needs_recent_code: bool,
    /// Seconds that its sessions last, whatever is asked for.
    pub lifetime: Option<i64>,
}

pub struct Call {
    pub action: String,
    pub request: Request,
}

#[derive(Clone)]
pub enum Fault {
    Error(u16, &'static str),
    Delay(Duration),
    Garbage,
    /// This status and body, whatever was asked.
    Reply(u16, String),
}

#[derive(Default)]
pub struct World {
    pub keys: HashMap<String, Keys>,
    pub roles: HashMap<String, Role>,
    /// Every request but the webhook's.
    pub calls: Vec<Call>,
    /// One is used up by each request.
    pub faults: VecDeque<Fault>,
    /// Faults that only requests for one action use up.
    pub faults_by_action: HashMap<String, VecDeque<Fault>>,
    /// The time that is added to each request.
    pub latency: Duration,
    /// How many requests are waiting out that time.
    pub delayed: usize,
    pub most_delayed_at_once: usize,
    /// How far AWS's clock is ahead of ours.
    pub clock_ahead: TimeDelta,
    /// Every secret made so far, for the search of our output.
    pub secrets: Vec<String>,
    /// Web identity tokens that STS accepts.
    pub jwts: Vec<String>,
    /// The ARN behind each token that a cluster accepted.
    pub authenticated: Vec<String>,
    /// How many of the next tokens a cluster rejects, as it does while an access entry is new.
    pub staged_rejections: usize,
    used_codes: Vec<String>,
    /// The device behind each key that GetSessionToken issued.
    mfa_sessions: HashMap<String, String>,
    pub eks: eks::State,
    pub s3: s3::State,
    pub sso: sso::State,
    pub portal: portal::State,
    pub platform: platform::State,
}

#[derive(Clone)]
pub struct Simulator {
    pub url: String,
    world: Arc<Mutex<World>>,
    gate: Arc<Mutex<()>>,
}

pub fn role_arn(name: &str) -> String {
    format!("arn:aws:iam::{ACCOUNT}:role/{name}")
}

pub fn user_arn(name: &str) -> String {
    format!("arn:aws:iam::{ACCOUNT}:user/{name}")
}

pub fn session_arn(role: &str, session: &str) -> String {
    format!("arn:aws:sts::{ACCOUNT}:assumed-role/{role}/{session}")
}

/// A session's role, or a user as it is: what the cluster looks up.
pub fn canonical(arn: &str) -> String {
    arn.split_once(":assumed-role/")
        .map_or(arn.to_owned(), |(start, rest)| {
            let role = rest.split('/').next().unwrap();
            format!("{}:role/{role}", start.replace(":sts:", ":iam:"))
        })
}

pub fn rfc3339(time: DateTime<Utc>) -> String {
    time.to_rfc3339_opts(SecondsFormat::Secs, true)
}

fn account_of(arn: &str) -> &str {
    arn.split(':').nth(4).unwrap_or_default()
}

fn random_hex() -> String {
    format!("{:016x}", fastrand::u64(..))
}

impl World {
    pub fn now(&self) -> DateTime<Utc> {
        Utc::now() + self.clock_ahead
    }

    /// Holds the characters that need escaping in a URL.
    pub fn secret(&mut self) -> String {
        self.secrets
            .push(format!("{}/{}+x=", random_hex(), random_hex()));
        self.secrets.last().unwrap().clone()
    }

    /// Long-lived keys, or a session that lasts `lifetime` seconds.
    pub fn issue(&mut self, arn: String, lifetime: Option<i64>) -> Keys {
        let keys = Keys {
            id: format!(
                "{}{}",
                if lifetime.is_some() { "ASIA" } else { "AKIA" },
                random_hex().to_uppercase()
            ),
            secret: self.secret(),
            token: lifetime.map(|_| self.secret()),
            arn,
            expires: lifetime.map(|seconds| self.now() + TimeDelta::seconds(seconds)),
        };
        self.keys.insert(keys.id.clone(), keys.clone());
        keys
    }

    pub fn jwt(&mut self) -> String {
        let jwt = self.secret();
        self.jwts.push(jwt.clone());
        jwt
    }

    fn next_fault(&mut self, action: &str) -> Option<Fault> {
        match self.faults_by_action.get_mut(action) {
            Some(faults) if !faults.is_empty() => faults.pop_front(),
            _ => self.faults.pop_front(),
        }
    }

    fn route(&mut self, request: &Request) -> Response {
        match request.path.split('/').nth(1).unwrap_or_default() {
            "" if request.param("Action").as_deref() == Some("DescribeRegions") => {
                ec2::describe_regions(self, request)
            }
            "" => sts::handle(self, request),
            s3::BUCKET => s3::handle(self, request),
            "clusters" => eks::handle(self, request),
            "federation" | "assignment" => portal::handle(self, request),
            "token" | "client" | "device_authorization" | "device" | "authorize" | "logout" => {
                sso::handle(self, request)
            }
            _ => platform::handle(self, request),
        }
    }
}

impl Simulator {
    pub fn start() -> Self {
        Self {
            url: String::new(),
            world: Arc::default(),
            gate: Arc::default(),
        }
        .listen(None)
    }

    /// The same AWS on another port, over HTTPS as `localhost` when given an authority.
    pub fn listen(&self, authority: Option<&Authority>) -> Self {
        let simulator = self.clone();
        Self {
            url: http::serve(authority, move |request| simulator.handle(request)),
            ..self.clone()
        }
    }

    pub fn world(&self) -> MutexGuard<'_, World> {
        self.world
            .lock()
            .unwrap_or_else(|poisoned| poisoned.into_inner())
    }

    pub fn user(&self, name: &str) -> Keys {
        self.world().issue(user_arn(name), None)
    }

    /// Makes a role that anyone but itself may assume, and gives its ARN.
    pub fn role(&self, name: &str) -> String {
        self.role_with(name, Role::default())
    }

    pub fn role_with(&self, name: &str, role: Role) -> String {
        self.world().roles.insert(name.to_owned(), role);
        role_arn(name)
    }

    /// The credentials of a job that already runs as this role.
    pub fn session(&self, role: &str) -> Keys {
        self.world().issue(session_arn(role, "job"), Some(3600))
    }

    pub fn fail_next(&self, times: usize, fault: Fault) {
        self.world().faults.extend(vec![fault; times]);
    }

    pub fn fail_action(&self, action: &str, times: usize, fault: Fault) {
        let faults = vec![fault; times].into();
        let mut world = self.world();
        world.faults_by_action.insert(action.to_owned(), faults);
    }

    /// Requests are recorded, but not answered, until this is dropped.
    pub fn hold_replies(&self) -> MutexGuard<'_, ()> {
        self.gate.lock().unwrap()
    }

    /// What was called, in order: an STS action, or a method and path.
    pub fn actions(&self) -> Vec<String> {
        self.world()
            .calls
            .iter()
            .map(|call| call.action.clone())
            .collect()
    }

    pub fn count(&self, action: &str) -> usize {
        self.actions()
            .iter()
            .filter(|called| *called == action)
            .count()
    }

    pub fn last(&self, action: &str) -> Request {
        self.world()
            .calls
            .iter()
            .rfind(|call| call.action == action)
            .expect(action)
            .request
            .clone()
    }

    /// The ARN that a cluster would see behind this token.
    pub fn verify(&self, token: &str, cluster: &str) -> Result<String, String> {
        verifier::verify(&self.world(), token, cluster)
    }

    fn wait_out_latency(&self) {
        let mut world = self.world();
        let latency = world.latency;
        world.delayed += 1;
        world.most_delayed_at_once = world.most_delayed_at_once.max(world.delayed);
        drop(world);
        std::thread::sleep(latency);
        self.world().delayed -= 1;
    }

    pub fn handle(&self, request: &Request) -> Response {
        if let Some(cluster) = request.path.strip_prefix("/webhook/") {
            return verifier::review(&mut self.world(), cluster, request);
        }
        let action = request
            .param("Action")
            .unwrap_or_else(|| format!("{} {}", request.method, request.path));
        let fault = self.world().next_fault(&action);
        self.world().calls.push(Call {
            action,
            request: request.clone(),
        });
        drop(self.gate.lock());
        self.wait_out_latency();
        if let Some(Fault::Delay(delay)) = fault {
            std::thread::sleep(delay);
        }
        let mut world = self.world();
        let response = match fault {
            Some(Fault::Error(status, code)) if request.path == "/" => {
                sts::error(status, code, "Staged")
            }
            Some(Fault::Error(status, code)) => Response::aws_error(status, code, "Staged"),
            Some(Fault::Garbage) => {
                Response::new(200, "text/html", format!("<html>{}", world.secret()))
            }
            Some(Fault::Reply(status, body)) => Response::new(status, "application/json", body),
            _ => world.route(request),
        };
        response.with(
            "date",
            &world.now().format("%a, %d %b %Y %H:%M:%S GMT").to_string(),
        )
    }
}
