//! Sign-ins, saved where the AWS CLI saves them.

use base64::Engine;
use ring::digest::{SHA1_FOR_LEGACY_USE_ONLY, SHA256, digest};
use serde_json::json;

use super::Rig;
use crate::simulator::{ACCOUNT, rfc3339, session_arn};

impl Rig {
    /// `name` is the sso-session's, or the start URL. Gives the file's path.
    pub fn sso_sign_in(&self, name: &str, seconds_left: i64) -> String {
        let sign_in = self
            .aws
            .world()
            .sso_sign_in("https://made-up.awsapps.com/start", seconds_left);
        self.write(
            &format!(
                ".aws/sso/cache/{}.json",
                hex::encode(digest(&SHA1_FOR_LEGACY_USE_ONLY, name.as_bytes()))
            ),
            sign_in.to_string(),
        )
    }

    /// A session of `aws login`, as the role `console`. Gives the file's path.
    pub fn aws_login(&self, session: &str, seconds_left: i64) -> String {
        let refresh_token = self.aws.world().secret();
        self.aws
            .world()
            .platform
            .login_refresh_tokens
            .push(refresh_token.clone());
        let keys = self
            .aws
            .world()
            .issue(session_arn("console", "person"), Some(seconds_left));
        let file = json!({
            "accessToken": {
                "accessKeyId": keys.id, "secretAccessKey": keys.secret, "sessionToken": keys.token,
                "accountId": ACCOUNT, "expiresAt": keys.expires.map(rfc3339),
            },
            "tokenType": "aws_sigv4", "refreshToken": refresh_token, "idToken": "id",
            "clientId": "client", "dpopKey": ec_key(),
        });
        self.write(
            &format!(
                ".aws/login/cache/{}.json",
                hex::encode(digest(&SHA256, session.as_bytes()))
            ),
            file.to_string(),
        )
    }
}

/// A new P-256 key in SEC 1 form, which PKCS #8 wraps but for the curve's name.
fn ec_key() -> String {
    let pkcs8 = rcgen::KeyPair::generate_for(&rcgen::PKCS_ECDSA_P256_SHA256)
        .unwrap()
        .serialize_der();
    let (private, public) = (&pkcs8[36..68], &pkcs8[68..]);
    let der = [
        b"\x30\x77\x02\x01\x01\x04\x20",
        private,
        b"\xa0\x0a\x06\x08\x2a\x86\x48\xce\x3d\x03\x01\x07",
        public,
    ]
    .concat();
    let text = base64::engine::general_purpose::STANDARD.encode(der);
    format!(
        "-----BEGIN EC PRIVATE KEY-----\n{}\n{}\n{}\n-----END EC PRIVATE KEY-----\n",
        &text[..64],
        &text[64..128],
        &text[128..]
    )
}
