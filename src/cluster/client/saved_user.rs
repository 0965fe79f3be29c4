//! The place in a kubeconfig file where a user's auth provider keeps its tokens.

use std::collections::HashMap;
use std::fs::{self, File, TryLockError};
use std::io::{self, Write};
use std::path::{Path, PathBuf};
use std::time::Duration;

use kube::config::{AuthProviderConfig, Kubeconfig};
use serde::{Deserialize, Serialize};
use serde_json::{Value, json};
use tokio::time::{Instant, sleep};

use holdfast_core::manifest::yaml;
use holdfast_host::input;

/// The field under which a provider carries this through kube's merging, in memory only.
const FIELD: &str = "holdfast-saved-user";
const KUBECTL_WAIT: Duration = Duration::from_secs(2);

#[derive(Clone, Serialize, Deserialize)]
pub struct SavedUser {
    pub file: PathBuf,
    name: String,
}

impl SavedUser {
    /// Notes on each provider of `kubeconfig` that it was read from `file`.
    pub fn mark(kubeconfig: &mut Kubeconfig, file: &Path) {
        for user in &mut kubeconfig.auth_infos {
            let saved = serde_json::to_value(Self { file: file.into(), name: user.name.clone() });
            if let Some(provider) = user.auth_info.as_mut().and_then(|u| u.auth_provider.as_mut()) {
                provider.other.insert(FIELD.to_owned(), saved.unwrap_or_default());
            }
        }
    }

    pub(super) fn of(provider: &AuthProviderConfig) -> Option<Self> {
        Self::deserialize(provider.other.get(FIELD)?).ok()
    }

    /// Makes other holdfasts wait until the result is dropped, where the file system has locks.
    /// kubectl's lock file would not do: it outlives a run that is killed.
    pub(super) async fn take_turn(&self, limit: Duration) -> Option<File> {
        let file = File::open(&self.file).ok()?;
        wait_while(limit, || matches!(file.try_lock(), Err(TryLockError::WouldBlock))).await;
        Some(file)
    }

    /// As the file has them now.
    pub(super) fn settings(&self) -> io::Result<HashMap<String, String>> {
        let mut kubeconfig = self.read()?;
        let settings = self.find(&mut kubeconfig)?.as_object().into_iter().flatten();
        Ok(settings
            .filter_map(|(key, value)| Some((key.clone(), value.as_str()?.into())))
            .collect())
    }

    /// Like kubectl, it writes the file anew and in place, under `FILE.lock`. A lock that stays
    /// does not stop it, since the old token is spent by now.
    pub(super) async fn save(&self, settings: &HashMap<String, String>) -> io::Result<()> {
        let lock = self.file.with_added_extension("lock");
        let mut is_ours = false;
        wait_while(KUBECTL_WAIT, || {
            let made = File::create_new(&lock);
            is_ours = made.is_ok();
            made.is_err_and(|error| error.kind() == io::ErrorKind::AlreadyExists)
        })
        .await;
        let written = self.write(settings);
        if is_ours {
            let _ = fs::remove_file(lock);
        }
        written
    }

    fn write(&self, settings: &HashMap<String, String>) -> io::Result<()> {
        let mut kubeconfig = self.read()?;
        *self.find(&mut kubeconfig)? = json!(settings);
        let text = yaml::write(&kubeconfig).map_err(io::Error::other)?;
        // Cut to length only afterwards, so that the file is never empty.
        let mut file = File::options().write(true).open(&self.file)?;
        file.write_all(text.as_bytes())?;
        file.set_len(text.len() as u64)?;
        file.sync_all()
    }

    fn read(&self) -> io::Result<Value> {
        let source = input::file(&self.file).map_err(io::Error::other)?;
        yaml::read(source.text())
            .map_err(|fault| io::Error::other(format!("line {}: {}", fault.line, fault.what)))
    }

    fn find<'a>(&self, kubeconfig: &'a mut Value) -> io::Result<&'a mut Value> {
        let mut users =
            kubeconfig.get_mut("users").and_then(Value::as_array_mut).into_iter().flatten();
        users
            .find(|user| user["name"] == *self.name)
            .and_then(|user| user.pointer_mut("/user/auth-provider/config"))
            .ok_or_else(|| io::Error::other(format!("it has no auth provider for {}", self.name)))
    }
}

async fn wait_while(limit: Duration, mut is_busy: impl FnMut() -> bool) {
    let start = Instant::now();
    while is_busy() && start.elapsed() < limit {
        sleep(Duration::from_millis(20)).await;
    }
}
