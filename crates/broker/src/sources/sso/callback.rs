//! The loopback port to which the browser brings AWS's answer.
//!
//! Any program or web page on this machine can connect to it. So only a request with this sign-in's
//! `state` counts, no connection can hold up another, and no page repeats a stray request.

use std::collections::{HashMap, VecDeque};
use std::io::{self, ErrorKind, Read, Write};
use std::net::{Ipv4Addr, TcpListener, TcpStream};
use std::time::{Duration, Instant};

use ekstoken_base::text::shortened;

use super::approval::Unapproved;
use super::page::Page;

/// AWS allows any port for an address on loopback, so it is registered without one.
pub const REGISTERED_URI: &str = "http://127.0.0.1/oauth/callback";
const PATH: &str = "/oauth/callback";

const POLL_INTERVAL: Duration = Duration::from_millis(10);
const MAX_CONNECTIONS: usize = 64;
/// A browser sends along the cookies of every other server on loopback.
const MAX_REQUEST_BYTES: usize = 256 * 1024;
const MAX_HEADERS: usize = 100;

/// An authorization code, or why there is none.
type Answer = Result<String, Unapproved>;

pub struct Callback {
    listener: TcpListener,
    port: u16,
}

impl Callback {
    pub fn listen() -> io::Result<Self> {
        let listener = TcpListener::bind((Ipv4Addr::LOCALHOST, 0))?;
        listener.set_nonblocking(true)?;
        let port = listener.local_addr()?.port();
        Ok(Self { listener, port })
    }

    pub fn redirect_uri(&self) -> String {
        format!("http://127.0.0.1:{}{PATH}", self.port)
    }

    /// Waits for the request that carries `state`, and then closes the port. Its tab, if there
    /// is one, is still waiting for a page.
    pub fn wait(self, state: &str, limit: Duration) -> (Answer, Option<Connection>) {
        let started = Instant::now();
        let mut waiting: VecDeque<Connection> = VecDeque::new();
        while started.elapsed() < limit {
            waiting.extend(self.accept());
            if waiting.len() > MAX_CONNECTIONS {
                waiting.pop_front();
            }
            for mut connection in std::mem::take(&mut waiting) {
                match connection.read() {
                    Progress::Incomplete => waiting.push_back(connection),
                    Progress::Unusable => {}
                    Progress::Get(target) => match answer_in(&target, state) {
                        Some(answer) => return (answer, Some(connection)),
                        None => connection.show(&Page::Stray),
                    },
                }
            }
            std::thread::sleep(POLL_INTERVAL);
        }
        (Err(Unapproved::TimedOut), None)
    }

    fn accept(&self) -> Option<Connection> {
        let Ok((stream, _)) = self.listener.accept() else {
            return None;
        };
        if stream.set_nonblocking(true).is_err() {
            return None;
        }
        Some(Connection {
            stream,
            received: Vec::new(),
        })
    }
}

pub struct Connection {
    stream: TcpStream,
    received: Vec<u8>,
}

enum Progress {
    /// Browsers open connections ahead of need, and may never use them.
    Incomplete,
    Unusable,
    /// A whole GET request, for this path and query.
    Get(String),
}

impl Connection {
    /// Takes what has arrived, without waiting for more.
    fn read(&mut self) -> Progress {
        let room = MAX_REQUEST_BYTES - self.received.len();
        let mut limited = Read::take(&self.stream, room as u64);
        let outcome = limited.read_to_end(&mut self.received);
        let may_send_more = outcome.is_err_and(|error| error.kind() == ErrorKind::WouldBlock);

        let mut headers = [httparse::EMPTY_HEADER; MAX_HEADERS];
        let mut request = httparse::Request::new(&mut headers);
        match request.parse(&self.received) {
            Ok(httparse::Status::Partial) if may_send_more => Progress::Incomplete,
            Ok(httparse::Status::Complete(_)) if request.method == Some("GET") => {
                Progress::Get(request.path.unwrap_or_default().to_owned())
            }
            _ => Progress::Unusable,
        }
    }

    pub fn show(mut self, page: &Page) {
        // The answer counts even if the tab is closed by now.
        let _ = self.stream.write_all(page.to_http().as_bytes());
    }
}

/// AWS's answer, if that is what a request for `target` brings.
fn answer_in(target: &str, state: &str) -> Option<Answer> {
    let (path, query) = target.split_once('?')?;
    let pairs = url::form_urlencoded::parse(query.as_bytes());
    let mut parameters: HashMap<String, String> = pairs.into_owned().collect();
    if path != PATH || parameters.get("state")? != state {
        return None;
    }
    match parameters.get("error").map(String::as_str) {
        Some("access_denied") => Some(Err(Unapproved::Declined)),
        Some(code) => Some(Err(Unapproved::Failed(shortened(code, 60).into_owned()))),
        None => parameters.remove("code").map(Ok),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_right_path_and_state_bring_an_answer() {
        let answer = |query: &str| answer_in(&format!("{PATH}?{query}"), "s");
        assert_eq!(answer("code=a%2Fb&state=s"), Some(Ok("a/b".to_owned())));
        assert_eq!(
            answer("state=s&error=access_denied"),
            Some(Err(Unapproved::Declined))
        );
        assert_eq!(
            answer("state=s&error=invalid_scope&code=a"),
            Some(Err(Unapproved::Failed("invalid_scope".to_owned())))
        );
        for query in ["code=a", "code=a&state=t", "error=access_denied", "state=s"] {
            assert_eq!(answer(query), None, "{query}");
        }
        assert_eq!(answer_in("/other?code=a&state=s", "s"), None);
    }
}
