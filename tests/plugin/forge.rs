//! A git host on loopback: one repository and its releases, over HTTP and HTTPS.

use std::fs;
use std::io::{BufRead, BufReader, Read, Write};
use std::net::TcpListener;
use std::path::{Path, PathBuf};
use std::sync::{Arc, Mutex};

use rustls_pki_types::pem::PemObject;
use rustls_pki_types::{CertificateDer, PrivateKeyDer};

use crate::user::User;

const TLS_HANDSHAKE: u8 = 0x16;

pub struct Forge {
    /// Without `.git`.
    pub url: String,
    root: PathBuf,
    /// The head of each request.
    requests: Mutex<Vec<String>>,
}

impl Forge {
    /// The user's curl trusts it, and finds it at port 443 as well.
    pub fn start(user: &User) -> Arc<Self> {
        let listener = TcpListener::bind("127.0.0.1:0").unwrap();
        let (address, home) = (listener.local_addr().unwrap(), user.home.path());
        user.shell(&format!(
            r#"cd .. && git init -q --bare -b main forge/team/helm-holdfast.git
            openssl req -x509 -newkey rsa:2048 -nodes -subj /CN=forge -addext subjectAltName=IP:127.0.0.1 -keyout key -out certificate
            printf 'cacert = "%s"\nconnect-to = "127.0.0.1:443:{address}"\n' "$PWD/certificate" >.curlrc"#
        ))
        .ok();
        let (tls, url) = (tls(home), format!("http://{address}/team/helm-holdfast"));
        let forge = Arc::new(Self { url, root: home.join("forge"), requests: Mutex::default() });
        let serving = Arc::clone(&forge);
        std::thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let mut first = [0];
                if stream.peek(&mut first).is_ok() && first == [TLS_HANDSHAKE] {
                    let connection = rustls::ServerConnection::new(Arc::clone(&tls)).unwrap();
                    serving.serve(rustls::StreamOwned::new(connection, stream));
                } else {
                    serving.serve(stream);
                }
            }
        });
        forge
    }

    pub fn push(&self, user: &User) {
        let repository = self.root.join("team/helm-holdfast.git");
        let repository = repository.display();
        user.shell(&format!(
            "git push -q --tags {repository} main && git -C {repository} update-server-info"
        ))
        .ok();
    }

    /// Tags and pushes the user's commit, and uploads `dist/`.
    pub fn release(&self, user: &User, version: &str) {
        user.shell(&format!("git tag -am release v{version}")).ok();
        self.push(user);
        self.upload(user, version);
    }

    pub fn upload(&self, user: &User, version: &str) {
        let assets = self.assets(version);
        fs::create_dir_all(&assets).unwrap();
        user.shell(&format!("mv dist/* {}", assets.display())).ok();
    }

    fn assets(&self, version: &str) -> PathBuf {
        self.root.join(format!("team/helm-holdfast/releases/download/v{version}"))
    }

    /// The file of a release whose name ends like this.
    pub fn asset(&self, version: &str, end: &str) -> PathBuf {
        let mut files =
            fs::read_dir(self.assets(version)).unwrap().map(|file| file.unwrap().path());
        files.find(|path| path.to_str().unwrap().ends_with(end)).unwrap()
    }

    pub fn last_request(&self) -> String {
        self.requests.lock().unwrap().last().unwrap().clone()
    }

    /// Plain files are all that git's dumb protocol needs. Like a real host, it redirects downloads.
    fn serve(&self, stream: impl Read + Write) -> Option<()> {
        let mut stream = BufReader::new(stream);
        let lines = stream.by_ref().lines().map_while(Result::ok);
        let head = lines.take_while(|line| !line.is_empty()).collect::<Vec<_>>().join("\n");
        let target = head.split(' ').nth(1)?;
        let (status, body) = match fs::read(self.root.join(&target.split('?').next()?[1..])) {
            Ok(_) if target.ends_with(".tgz") => {
                (format!("302 Found\r\nLocation: {target}?stored"), Vec::new())
            }
            Ok(body) => ("200 OK".to_owned(), body),
            Err(_) => ("404 Not Found".to_owned(), Vec::new()),
        };
        self.requests.lock().unwrap().push(head);
        let (stream, length) = (stream.get_mut(), body.len());
        write!(
            stream,
            "HTTP/1.1 {status}\r\nContent-Length: {length}\r\nConnection: close\r\n\r\n"
        )
        .ok()?;
        stream.write_all(&body).and_then(|()| stream.flush()).ok()
    }
}

fn tls(folder: &Path) -> Arc<rustls::ServerConfig> {
    let chain = vec![CertificateDer::from_pem_file(folder.join("certificate")).unwrap()];
    let key = PrivateKeyDer::from_pem_file(folder.join("key")).unwrap();
    #[allow(deprecated, reason = "it is the provider that holdfast itself is built with")]
    let ring = rustls::crypto::ring::default_provider();
    let builder = rustls::ServerConfig::builder_with_provider(ring.into());
    let builder = builder.with_safe_default_protocol_versions().unwrap().with_no_client_auth();
    Arc::new(builder.with_single_cert(chain, key).unwrap())
}
