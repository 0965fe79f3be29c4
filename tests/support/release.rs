//! A Helm release of the test chart, and the commands that a user runs on it.

use std::collections::BTreeMap;
use std::ops::Deref;
use std::path::PathBuf;
use std::process::Command;

use serde_json::{Value, json};

use super::api::{Api, Namespace};
use super::{BINARY, Helm, Run, RunExt, isolated, provided, repository};

#[derive(Clone)]
pub struct Release {
    pub helm: Helm,
    pub namespace: Namespace,
    pub name: String,
    pub chart: PathBuf,
    /// Arguments for every install and upgrade.
    pub values: Vec<String>,
    pub variables: BTreeMap<&'static str, String>,
}

impl Deref for Release {
    type Target = Namespace;

    fn deref(&self) -> &Namespace {
        &self.namespace
    }
}

impl Release {
    /// Not installed yet, in a namespace of its own.
    pub fn new(helm: Helm) -> Self {
        Self::within(helm, Namespace::fresh(), "pool")
    }

    /// The same, on the server that has a garbage collector.
    pub fn collected(helm: Helm) -> Self {
        Self::within(helm, Namespace::fresh_in(Api::collected()), "pool")
            .with_variable("HELM_KUBECONTEXT", "collected")
    }

    pub fn within(helm: Helm, namespace: Namespace, name: &str) -> Self {
        let variables = [("KUBECONFIG", provided("KUBECONFIG").display().to_string())].into();
        let chart = repository().join("testdata/charts/pool");
        Self { helm, namespace, name: name.to_owned(), chart, values: Vec::new(), variables }
    }

    pub fn with(mut self, values: &str) -> Self {
        self.values.extend(["--set".to_owned(), values.to_owned()]);
        self
    }

    /// Adds documents to what the chart renders.
    pub fn with_extra(&self, documents: &[Value]) -> Self {
        let mut release = self.clone();
        let texts: Vec<_> = documents
            .iter()
            .map(|d| d.as_str().map_or_else(|| d.to_string(), str::to_owned))
            .collect();
        release.values.extend(["--set-json".to_owned(), format!("extra={}", json!(texts))]);
        release
    }

    pub fn with_variable(&self, name: &'static str, value: impl ToString) -> Self {
        let mut release = self.clone();
        release.variables.insert(name, value.to_string());
        release
    }

    /// Installed at size "a", with its first rollout done.
    pub fn installed(self) -> Self {
        self.upgrade("--install --set size=a").ok();
        self.roll();
        self
    }

    /// Installed with one template more, which nothing holds. The next upgrade lets it go, and so
    /// must read every holder.
    pub fn installed_with_a_spare(self) -> Self {
        self.with_extra(&[document("DemoMachineTemplate", "spare", json!({}))]).installed();
        self
    }

    /// `helm WORDS -n NAMESPACE`.
    pub fn helm(&self, words: &str) -> Command {
        let mut command = self.helm.command();
        command.envs(&self.variables).words(words).args(["-n", &self.namespace.name]);
        command
    }

    /// `helm VERB RELEASE CHART WORDS`.
    pub fn on_chart(&self, verb: &str, words: &str) -> Command {
        let mut command = self.helm(verb);
        command.arg(&self.name).arg(&self.chart).args(&self.values).words(words);
        command
    }

    /// Plain `helm upgrade` with the post-renderer.
    pub fn upgrade(&self, words: &str) -> Run {
        self.on_chart("upgrade", words).words("--post-renderer helm-holdfast").run()
    }

    pub fn upgrade_without_holdfast(&self, words: &str) -> Run {
        self.on_chart("upgrade", words).run()
    }

    pub fn wrapped_upgrade(&self, words: &str) -> Run {
        self.on_chart("holdfast upgrade", words).run()
    }

    pub fn rollback(&self, words: &str) -> Run {
        self.helm(&format!("holdfast rollback {} {words}", self.name)).run()
    }

    /// `helm-holdfast WORDS -n NAMESPACE`, with no plugin installed.
    pub fn holdfast(&self, words: &str) -> Command {
        let mut command = isolated(BINARY);
        command.envs(&self.variables).env("HELM_BIN", self.helm.path());
        command.words(words).args(["-n", &self.namespace.name]);
        command
    }

    pub fn kubectl(&self, words: &str) -> Command {
        let mut command = isolated(provided("KUBECTL"));
        command
            .envs(&self.variables)
            .args(["--context", self.api.context, "-n", &self.namespace.name])
            .words(words);
        command
    }

    /// Of the whole namespace, and of any age.
    pub fn prune(&self, words: &str) -> Run {
        self.holdfast(&format!("prune --min-age 0s {words}")).run()
    }

    /// What the chart renders, without a post-renderer.
    pub fn render(&self, words: &str) -> String {
        self.on_chart("template", words).run().ok().stdout
    }

    /// The post-renderer in a pipe.
    pub fn post_render(&self, render: &str, words: &str) -> Run {
        self.holdfast(&format!("--release {} {words}", self.name)).feed(render)
    }

    pub fn manifest(&self, revision: usize) -> String {
        self.helm(&format!("get manifest {} --revision {revision}", self.name)).run().ok().stdout
    }

    pub fn record_name(&self, revision: usize) -> String {
        format!("sh.helm.release.v1.{}.v{revision}", self.name)
    }

    /// The status of each revision, oldest first.
    pub fn statuses(&self) -> Vec<(usize, String)> {
        let status = |record: &Value| {
            let label = |key: &str| record["metadata"]["labels"][key].as_str();
            (label("name")? == self.name)
                .then_some((label("version")?.parse().ok()?, label("status")?.to_owned()))
        };
        let mut statuses: Vec<_> = self.list("Secret").iter().filter_map(status).collect();
        statuses.sort();
        statuses
    }
}

/// A document of the test CRDs.
pub fn document(kind: &str, name: &str, spec: Value) -> Value {
    json!({"apiVersion": Namespace::api_version(kind), "kind": kind, "metadata": {"name": name}, "spec": spec})
}
