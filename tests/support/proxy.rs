//! A loopback proxy in front of the real API server, for faults that it will not produce on demand.

use std::io::{BufRead, BufReader, Read, Write};
use std::net::{TcpListener, TcpStream};
use std::sync::atomic::{AtomicUsize, Ordering};
use std::sync::{Arc, Mutex};
use std::time::Duration;

use http_body_util::BodyExt;
use kube::config::{KubeConfigOptions, Kubeconfig};
use serde_json::json;

use super::api::Api;
use super::provided;
use super::release::Release;

/// What clients sign in with. It must reach no message.
pub const TOKEN: &str = "token-of-the-proxy";

#[derive(Clone, Debug)]
pub struct Request {
    pub method: String,
    pub path: String,
    pub accept: String,
}

impl Request {
    pub fn is_for_metadata(&self) -> bool {
        self.accept.contains("PartialObjectMetadata")
    }

    pub fn is_watch(&self) -> bool {
        self.path.contains("watch=true")
    }
}

#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Fault {
    Status(u16),
    /// The server acts on the request, and the connection breaks before any answer.
    Reset,
    /// The server acts on the request, and half of the answer arrives.
    CutOff,
    Stall,
    /// An answer without end.
    Flood,
    /// No fault, but the server gets this path and `Accept` header instead.
    Rewrite {
        path: String,
        accept: String,
    },
}

type Plan = dyn Fn(&Request) -> Option<Fault> + Send + Sync;

/// The plan sees holdfast's requests only; Helm's pass untouched.
pub struct Proxy {
    kubeconfig: tempfile::NamedTempFile,
    seen: Arc<Mutex<Vec<Request>>>,
    /// A watch ends when this changes.
    era: Arc<AtomicUsize>,
}

impl Proxy {
    pub fn start(plan: impl Fn(&Request) -> Option<Fault> + Send + Sync + 'static) -> Self {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let server = format!("http://{}", listener.local_addr().unwrap());
        let kubeconfig = kubeconfig(json!({"server": server}), json!({"token": TOKEN}));
        let (seen, plan) = (Arc::new(Mutex::new(Vec::new())), Arc::new(plan) as Arc<Plan>);
        let era = Arc::new(AtomicUsize::new(0));
        let (log, shared_era) = (Arc::clone(&seen), Arc::clone(&era));
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let (plan, log, era) =
                    (Arc::clone(&plan), Arc::clone(&log), Arc::clone(&shared_era));
                std::thread::spawn(move || serve(stream, &*plan, &log, &era));
            }
        });
        Self { kubeconfig, seen, era }
    }

    /// The release as seen through this proxy.
    pub fn before(&self, release: &Release) -> Release {
        release.with_variable("KUBECONFIG", self.kubeconfig.path().display())
    }

    /// Breaks the connection of every watch, and sends nothing more on it.
    pub fn drop_watches(&self) {
        self.era.fetch_add(1, Ordering::SeqCst);
    }

    /// holdfast's requests since the last call.
    pub fn requests(&self) -> Vec<Request> {
        std::mem::take(&mut self.seen.lock().unwrap())
    }
}

pub fn kubeconfig(cluster: serde_json::Value, user: serde_json::Value) -> tempfile::NamedTempFile {
    let config = json!({
        "apiVersion": "v1",
        "kind": "Config",
        "current-context": "only",
        "contexts": [{"name": "only", "context": {"cluster": "only", "user": "only"}}],
        "clusters": [{"name": "only", "cluster": cluster}],
        "users": [{"name": "only", "user": user}],
    });
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(config.to_string().as_bytes()).unwrap();
    file
}

/// One request a connection.
fn serve(
    mut stream: TcpStream,
    plan: &Plan,
    log: &Mutex<Vec<Request>>,
    era: &AtomicUsize,
) -> Option<()> {
    let born = era.load(Ordering::SeqCst);
    let mut reader = BufReader::new(stream.try_clone().ok()?);
    let mut head = String::new();
    while !head.ends_with("\r\n\r\n") {
        reader.read_line(&mut head).ok().filter(|length| *length > 0)?;
    }
    let mut headers = [httparse::EMPTY_HEADER; 32];
    let mut parsed = httparse::Request::new(&mut headers);
    parsed.parse(head.as_bytes()).ok()?;
    let header = |name: &str| {
        let found = parsed.headers.iter().find(|header| header.name.eq_ignore_ascii_case(name));
        found.map(|header| String::from_utf8_lossy(header.value).into_owned()).unwrap_or_default()
    };
    let mut body = vec![0; header("content-length").parse().unwrap_or(0)];
    reader.read_exact(&mut body).ok()?;
    let mut request = Request {
        method: parsed.method?.to_owned(),
        path: parsed.path?.to_owned(),
        accept: header("accept"),
    };

    let mut fault = None;
    if header("user-agent").starts_with("helm-holdfast") {
        log.lock().unwrap().push(request.clone());
        fault = plan(&request);
    }
    if let Some(Fault::Rewrite { path, accept }) = fault.clone() {
        (request.path, request.accept) = (path, accept);
    }
    let (status, content_type, answer) = match fault {
        Some(Fault::Stall) => {
            stream.set_read_timeout(Some(Duration::from_secs(60))).ok()?;
            return reader.read(&mut [0]).ok().map(drop);
        }
        Some(Fault::Flood) => {
            write!(stream, "HTTP/1.1 200 \r\nconnection: close\r\n\r\n").ok()?;
            return std::io::copy(&mut std::io::repeat(b' '), &mut stream).ok().map(drop);
        }
        Some(Fault::Status(status)) => {
            // As careless gateways do, it quotes the credentials.
            let message = format!("injected fault for {}", header("authorization"));
            let body = json!({"kind": "Status", "apiVersion": "v1", "status": "Failure", "code": status, "message": message});
            (status, "application/json".to_owned(), body.to_string().into_bytes())
        }
        _ if request.is_watch() => {
            return relay_watch(stream, &request, || era.load(Ordering::SeqCst) == born);
        }
        _ => {
            let onward = http::Request::builder().method(&*request.method).uri(&request.path);
            let onward =
                onward.header("accept", &request.accept).header("user-agent", header("user-agent"));
            let response = Api::main()
                .forward(onward.header("content-type", header("content-type")).body(body).ok()?);
            let content_type = response.headers().get("content-type")?.to_str().ok()?.to_owned();
            (response.status().as_u16(), content_type, response.into_body())
        }
    };
    let sent = match fault {
        Some(Fault::Reset) => {
            return rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).ok();
        }
        Some(Fault::CutOff) => &answer[..answer.len() / 2],
        _ => &answer,
    };
    // With no length given, only the body itself shows that it was cut off.
    write!(
        stream,
        "HTTP/1.1 {status} \r\ncontent-type: {content_type}\r\nconnection: close\r\n\r\n"
    )
    .ok()?;
    stream.write_all(sent).ok()
}

/// Passes events on as they come, while the watch `lasts` and its client listens.
fn relay_watch(mut stream: TcpStream, request: &Request, lasts: impl Fn() -> bool) -> Option<()> {
    let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().ok()?;
    runtime.block_on(async {
        let options = KubeConfigOptions { context: Some("main".to_owned()), ..Default::default() };
        let kubeconfig = Kubeconfig::read_from(provided("KUBECONFIG")).ok()?;
        let mut config = kube::Config::from_custom_kubeconfig(kubeconfig, &options).await.ok()?;
        (config.proxy_url, config.disable_compression) = (None, true);
        let onward = http::Request::get(&request.path).header("accept", &request.accept);
        let client = kube::Client::try_from(config).ok()?;
        let (head, mut body) =
            client.send(onward.body(Vec::new().into()).ok()?).await.ok()?.into_parts();
        let status = head.status.as_u16();
        write!(
            stream,
            "HTTP/1.1 {status} \r\ncontent-type: application/json\r\nconnection: close\r\n\r\n"
        )
        .ok()?;
        let is_heard = |stream: &TcpStream| {
            let flags = rustix::net::RecvFlags::DONTWAIT;
            rustix::net::recv(stream, &mut [0], flags).err() == Some(rustix::io::Errno::AGAIN)
        };
        loop {
            let frame = tokio::time::timeout(Duration::from_millis(100), body.frame()).await;
            if !lasts() || !is_heard(&stream) {
                return rustix::net::sockopt::set_socket_linger(&stream, Some(Duration::ZERO)).ok();
            }
            if let Ok(frame) = frame {
                stream.write_all(frame?.ok()?.data_ref()?).ok()?;
            }
        }
    })
}
