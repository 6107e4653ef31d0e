//! The page that the browser ends on.

const STYLE: &str = "body{font:18px/1.5 system-ui,sans-serif;margin:15vh auto;max-width:34em;\
    padding:0 1em;color-scheme:light dark}h1{margin:.2em 0}p{overflow-wrap:anywhere}";

/// What came of the sign-in.
pub enum Page<'a> {
    SignedIn {
        portal: &'a str,
    },
    NotSignedIn {
        portal: &'a str,
        reason: &'a str,
    },
    /// The request is not the answer that is being waited for.
    Stray,
}

impl Page<'_> {
    pub fn to_http(&self) -> String {
        const FAILED: (&str, &str) = ("#cf222e", "&#10007; Not signed in");
        let (status, (colour, heading), text) = match self {
            Self::SignedIn { portal } => (
                "200 OK",
                ("#1a7f37", "&#10003; Signed in"),
                format!("You are signed in to {portal}.\nYou can close this tab."),
            ),
            Self::NotSignedIn { portal, reason } => (
                "200 OK",
                FAILED,
                format!(
                    "There is no new sign-in to {portal}: {reason}.\nTo try again, go back to \
                     your terminal."
                ),
            ),
            Self::Stray => (
                "404 Not Found",
                FAILED,
                "This is not the sign-in that is waiting.".to_owned(),
            ),
        };
        let text = text
            .replace('&', "&amp;")
            .replace('<', "&lt;")
            .replace('\n', "<p>");
        let page = format!(
            "<!doctype html>\n<html lang=en><meta name=color-scheme content=\"light dark\">\
             <title>{heading} - ekstoken</title><style>{STYLE}</style>\n\
             <b>ekstoken</b><h1 style=\"color:{colour}\">{heading}</h1><p>{text}\n"
        );
        format!(
            "HTTP/1.1 {status}\r\ncontent-type: text/html; charset=utf-8\r\n\
             cache-control: no-store\r\nconnection: close\r\ncontent-length: {}\r\n\r\n{page}",
            page.len()
        )
    }
}
