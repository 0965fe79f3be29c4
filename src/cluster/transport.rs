//! One request to the API server: its retries, its time limit, and an error that leaks nothing.

use std::error::Error;
use std::time::Duration;

use anyhow::Result;
use bytes::Bytes;
use http::{Method, StatusCode, header};
use http_body_util::{BodyExt, Limited};
use kube::client::AuthError;
use secrecy::{ExposeSecret, SecretString};
use serde::Deserialize;
use serde::de::DeserializeOwned;
use serde_json::Value;
use tokio::time::{Instant, sleep, timeout_at};

use holdfast_core::manifest::MAX_BYTES;
use holdfast_core::problem::Problem;

const ATTEMPTS: u32 = 5;
const FIRST_PAUSE: Duration = Duration::from_millis(100);

pub struct Transport {
    client: kube::Client,
    server: String,
    token: Option<SecretString>,
    /// For one request, retries included.
    timeout: Duration,
}

pub struct Call {
    method: Method,
    path: String,
    accept: &'static str,
    body: Vec<u8>,
    /// As RBAC names it.
    verb: &'static str,
    subject: String,
}

impl Call {
    pub fn get(path: String, verb: &'static str, subject: String) -> Self {
        Self {
            method: Method::GET,
            path,
            accept: "application/json",
            body: Vec::new(),
            verb,
            subject,
        }
    }

    pub fn accepting(self, accept: &'static str) -> Self {
        Self { accept, ..self }
    }

    pub fn sending(self, method: Method, body: &Value) -> Self {
        Self { method, body: body.to_string().into_bytes(), ..self }
    }
}

/// The status that the server refused a request with.
pub fn status_of(error: &anyhow::Error) -> Option<StatusCode> {
    StatusCode::from_u16(error.downcast_ref::<Problem>()?.http_status?).ok()
}

pub fn is_denied(error: &anyhow::Error) -> bool {
    status_of(error) == Some(StatusCode::FORBIDDEN)
}

enum Failure {
    Status {
        status: StatusCode,
        message: String,
        retry_after: Option<Duration>,
    },
    /// The connection broke, or the answer was not whole.
    Broken(String),
    Credentials(String),
    TimedOut,
}

impl Transport {
    pub fn new(config: kube::Config, timeout: Duration) -> Result<Self> {
        let host = config.cluster_url.authority().map_or("", |authority| authority.as_str());
        let server = host.rsplit('@').next().unwrap_or_default().to_owned();
        let token = config.auth_info.token.clone();
        let client = super::client::build(config).map_err(|error| {
            let what = format!("cannot sign in to {server}: {}", describe(&error));
            Problem::failure(what, "check the kubeconfig's user and certificates")
        })?;
        Ok(Self { client, server, token, timeout })
    }

    pub async fn json<T: DeserializeOwned>(&self, call: &Call) -> Result<T> {
        let deadline = Instant::now() + self.timeout;
        let mut attempt = 0;
        loop {
            let failure = match timeout_at(deadline, self.attempt(call)).await {
                Ok(Ok(value)) => return Ok(value),
                Ok(Err(failure)) => failure,
                Err(_) => Failure::TimedOut,
            };
            let backoff = FIRST_PAUSE * 2_u32.pow(attempt);
            let pause = match &failure {
                Failure::Broken(_) => Some(backoff),
                Failure::Status { status, retry_after, .. }
                    if status.is_server_error() || *status == StatusCode::TOO_MANY_REQUESTS =>
                {
                    Some(retry_after.unwrap_or(backoff))
                }
                _ => None,
            };
            attempt += 1;
            let left = deadline.saturating_duration_since(Instant::now());
            match pause.filter(|pause| attempt < ATTEMPTS && *pause < left) {
                Some(pause) => sleep(pause).await,
                None => return Err(self.error(call, failure)),
            }
        }
    }

    async fn attempt<T: DeserializeOwned>(&self, call: &Call) -> Result<T, Failure> {
        let request = http::Request::builder()
            .method(&call.method)
            .uri(&call.path)
            .header(header::ACCEPT, call.accept)
            .header(
                header::CONTENT_TYPE,
                match call.method {
                    Method::PATCH => "application/merge-patch+json",
                    _ => "application/json",
                },
            )
            .header(header::USER_AGENT, concat!("helm-holdfast/", env!("CARGO_PKG_VERSION")))
            .body(call.body.clone().into())
            .map_err(|error| Failure::Broken(error.to_string()))?;
        let response =
            self.client.send(request).await.map_err(|error| match auth_error(&error) {
                Some(_) => Failure::Credentials(describe(&error)),
                None => Failure::Broken(describe(&error)),
            })?;
        let (head, body) = response.into_parts();
        let body = Limited::new(body, MAX_BYTES).collect().await;
        let body: Bytes = body.map_err(|error| Failure::Broken(describe(&*error)))?.to_bytes();
        if head.status.is_success() {
            // serde's own message may quote the answer, and that may be a Secret.
            let broken = |_| Failure::Broken("the answer is cut off or malformed".to_owned());
            return serde_json::from_slice(&body).map_err(broken);
        }
        #[derive(Deserialize)]
        struct Status {
            message: String,
        }
        let retry_after =
            head.headers.get(header::RETRY_AFTER).and_then(|value| value.to_str().ok());
        Err(Failure::Status {
            status: head.status,
            message: serde_json::from_slice(&body).map_or(String::new(), |s: Status| s.message),
            retry_after: retry_after
                .and_then(|seconds| seconds.parse().ok())
                .map(Duration::from_secs),
        })
    }

    fn error(&self, call: &Call, failure: Failure) -> anyhow::Error {
        let Call { verb, subject, .. } = call;
        let problem = |why: &str, help: &str| {
            Problem::failure(format!("cannot {verb} {subject} at {}: {why}", self.server), help)
        };
        let sign_in = "sign in again, or check the kubeconfig's user";
        match failure {
            Failure::Broken(why) => {
                problem(&why, "check that the cluster is reachable, and rerun").into()
            }
            Failure::Credentials(why) => problem(&why, sign_in).into(),
            Failure::TimedOut => {
                let why = format!("no answer within {}", humantime::format_duration(self.timeout));
                problem(&why, "rerun, or allow more time with --request-timeout").into()
            }
            Failure::Status { status, message, .. } => {
                let help = match status {
                    StatusCode::FORBIDDEN => {
                        format!("grant `{verb}` on {subject}; see docs/rbac.md")
                    }
                    StatusCode::UNAUTHORIZED => sign_in.to_owned(),
                    _ => "check the API server's health, and rerun".to_owned(),
                };
                // An answer about a Secret may quote its data.
                let may_quote_data =
                    call.path.contains("/secrets") && status != StatusCode::FORBIDDEN;
                let why = match may_quote_data || message.is_empty() {
                    true => status.to_string(),
                    false => format!("{status}\n  {}", self.without_tokens(&message)),
                };
                problem(&why, &help).with_http_status(status.as_u16()).into()
            }
        }
    }

    fn without_tokens(&self, message: &str) -> String {
        let message = message.split("Bearer ").next().unwrap_or_default();
        match self.token.as_ref().map(ExposeSecret::expose_secret).filter(|token| !token.is_empty())
        {
            Some(token) => message.replace(token, "[hidden]"),
            None => message.to_owned(),
        }
    }
}

fn chain<'a>(error: &'a (dyn Error + 'static)) -> impl Iterator<Item = &'a (dyn Error + 'static)> {
    std::iter::successors(Some(error), |error| (*error).source())
}

fn auth_error<'a>(error: &'a (dyn Error + 'static)) -> Option<&'a AuthError> {
    chain(error).find_map(|cause| cause.downcast_ref())
}

/// The root cause, without the output of a credential plugin, which kube's messages quote.
fn describe(error: &(dyn Error + 'static)) -> String {
    match auth_error(error) {
        Some(AuthError::AuthExecRun { out, .. }) => {
            format!("the credential plugin failed ({}); run it by hand to see why", out.status)
        }
        Some(
            AuthError::AuthExec(_) | AuthError::AuthExecParse(_) | AuthError::ParseTokenKey(_),
        ) => "the credential plugin printed no usable credential".to_owned(),
        Some(other) => other.to_string(),
        None => chain(error).last().map_or(String::new(), ToString::to_string),
    }
}
