//! The post-renderer: a render in; the same render and the held documents out.

use std::path::Path;

use anyhow::Result;

use super::Settings;
use super::plan::{Next, Past, Planner};
use crate::cluster::{Cluster, Connection, Environment, Snapshot, Target};
use crate::helm::ancestor::{self, Ancestor};
use crate::helm::{CommandLine, Driver, Store, Verb};
use crate::input;
use crate::manifest::{Manifest, Source, edit};
use crate::problem::Problem;
use crate::report::account::Account;
use crate::retention::changes::Changes;
use crate::retention::hash_names::Renames;
use crate::retention::{ReleaseId, StoredObjects};

pub struct Request<'a> {
    pub render: Source,
    pub release: Option<&'a str>,
    pub connection: &'a Connection,
    pub live: Option<&'a Path>,
    pub settings: &'a Settings,
    pub describe_changes: bool,
}

pub struct Output {
    pub render: Source,
    /// Documents to append.
    pub held: String,
    pub account: Account,
}

/// Who is asking, about which release, in which cluster.
struct Caller {
    /// `None` where Helm is about to make a name up.
    name: Option<String>,
    target: Target,
    driver: Driver,
    /// `None` in a pipe.
    helm: Option<CommandLine>,
}

pub async fn run(request: Request<'_>) -> Result<Output> {
    let Request { render, settings, .. } = &request;
    let rules = &settings.rules;
    let caller = Caller::identify(&request);
    // Broken input is reported first: nothing else can be put right until it is.
    let namespace = caller.as_ref().map_or("", |caller| &caller.target.namespace);
    let next = Next::new(Manifest::read(render, namespace)?, rules)?;
    let caller = caller?;
    let first_install = |next: &Next| {
        let changes =
            request.describe_changes.then(|| Changes::between(None, next.charted(), rules));
        Output {
            render: render.clone(),
            held: String::new(),
            account: Account { changes, ..Account::default() },
        }
    };

    let offline = request.live.is_none() && !caller.target.is_configured();
    let name = match (caller.verb(), &caller.name) {
        (Some(Verb::Install), _) | (_, None) => return Ok(first_install(&next)),
        (Some(Verb::Template), _) if offline => return Ok(first_install(&next)),
        (_, Some(name)) => name,
    };
    let release = ReleaseId::new(&caller.target.namespace, name)?;
    let cluster = match request.live {
        Some(path) => {
            Cluster::Snapshot(Snapshot::read(&input::file(path)?, &release.namespace, rules)?)
        }
        None => caller.target.connect(settings.request_timeout).await?,
    };
    let kubectl_flags = caller.target.kubectl_flags();
    let planner = Planner {
        cluster: &cluster,
        release: &release,
        settings,
        operation: "upgrade",
        kubectl_flags,
    };
    let Some(past) = caller.read_past(&planner, &next, &request).await? else {
        let mut output = first_install(&next);
        if request.live.is_some() {
            let note = format!(
                "the snapshot has nothing of release {release}, so this counts as a first install"
            );
            output.account.notes.push(note);
        }
        return Ok(output);
    };

    let stored = past.records();
    let renames = match stored.filter(|_| settings.hash_names) {
        Some(stored) => Renames::plan(&next.holders, stored, rules)?,
        None => Renames::default(),
    };
    let (render, next) = if renames.is_empty() {
        (render.clone(), next)
    } else {
        let edits = next.holders.iter().map(|entry| (entry, renames.edits(&entry.object, rules)));
        let render = edit::apply(render, edits)?;
        let next = Next::new(Manifest::read(&render, &release.namespace)?, rules)?;
        (render, next)
    };
    caller.check_cleanup_on_fail(&past, &next, settings)?;

    let mut plan = planner.plan(&past, &next).await?;
    if let Some(stored) = stored {
        let is_ours =
            |id| stored.get(id).is_some() || next.charted().any(|object| object.id == *id);
        renames.check_outside_pools(stored, plan.live.iter(), is_ours, rules)?;
    } else if settings.hash_names {
        plan.account
            .notes
            .push("--hash-names renames nothing without the release's records".to_owned());
    }
    plan.account.renamed = renames.iter().map(|(old, new)| (old.clone(), new.name)).collect();
    plan.account.changes =
        request.describe_changes.then(|| Changes::between(stored, next.charted(), rules));
    Ok(Output { render, held: plan.documents.into_values().collect(), account: plan.account })
}

impl Caller {
    fn identify(request: &Request) -> Result<Self> {
        let ancestor = ancestor::nearest();
        if let Some(ancestor) = &ancestor {
            ancestor.line.arguments(0)?;
        }
        // Under `helm holdfast` or another plugin, Helm has only passed its settings on.
        let Some(Ancestor { line, environment }) =
            ancestor.filter(|helm| helm.line.verb().is_some())
        else {
            let name = request.release.ok_or_else(|| {
                let help = "run it as `helm upgrade … --post-renderer helm-holdfast`, or pass --release NAME and -n NAMESPACE";
                Problem::refusal("nothing names the release: no `helm` started this post-renderer", help)
            })?;
            let environment = Environment::own();
            let target = request.connection.clone().resolve(&environment)?;
            return Ok(Self {
                name: Some(name.to_owned()),
                target,
                driver: Driver::of(&environment),
                helm: None,
            });
        };
        let target = line.connection().resolve(&environment)?;
        let name = line.release_name()?;
        let other_release = name.zip(request.release).is_some_and(|(helms, ours)| helms != ours);
        if let Some(flag) =
            other_release.then_some("--release").or(target.contradicted_by(request.connection))
        {
            let variable = format!("HOLDFAST_{}", flag[2..].to_uppercase().replace('-', "_"));
            return Err(Problem::refusal(
                format!("the post-renderer's {flag} contradicts what Helm is using"),
                format!("leave out {flag} and {variable}: holdfast reads Helm's own command line"),
            )
            .into());
        }
        let name = name.or(request.release).map(str::to_owned);
        Ok(Self { name, target, driver: Driver::of(&environment), helm: Some(line) })
    }

    fn verb(&self) -> Option<Verb> {
        self.helm.as_ref()?.verb()
    }

    /// `None` for a first install.
    async fn read_past(
        &self,
        planner: &Planner<'_>,
        next: &Next,
        request: &Request<'_>,
    ) -> Result<Option<Past>> {
        let Planner { cluster, release, settings, .. } = planner;
        let store = Store { cluster, driver: self.driver };
        let history = store.history(release).await?;
        if history.is_installed() {
            let records = store.records(&history.live()).await?;
            let manifests: Vec<_> =
                records.iter().map(|record| record.read_manifest()).collect::<Result<_>>()?;
            return Ok(Some(Past::Records(StoredObjects::read(&manifests, &settings.rules)?)));
        }

        // Where Helm keeps its records in plain view, their absence is the answer.
        let in_view = self.helm.is_some() && self.driver != Driver::Other && request.live.is_none();
        if !in_view && history.last().is_none() {
            let past = Past::from_annotations(planner, next).await?;
            if !past.tracked().is_empty() {
                return Ok(Some(past));
            }
        }
        self.check_first_install(planner, next)?;
        Ok(None)
    }

    /// Nothing of the release was found. That must not come of looking in the wrong place.
    fn check_first_install(&self, planner: &Planner, next: &Next) -> Result<(), Problem> {
        let Planner { cluster, release, settings, .. } = planner;
        let help = match (cluster, self.driver) {
            (Cluster::Snapshot(snapshot), _) => {
                let mut namesakes =
                    snapshot.releases().into_iter().filter(|other| other.name == release.name);
                if let Some(other) =
                    namesakes.find(|other| other != *release && !self.target.names_namespace())
                {
                    let what = format!("the snapshot has no release {release}, but it has {other}");
                    return Err(Problem::refusal(what, format!("pass -n {}", other.namespace)));
                }
                "save the snapshot again, from the release's cluster and namespace"
            }
            // Annotations show nothing of a release that has no object of Cluster API's yet.
            (_, Driver::Other) if next.holders.is_empty() || settings.hold_all => return Ok(()),
            (_, Driver::Other) => {
                "if it has no Cluster API object yet, rerun with HOLDFAST_HOLD_ALL=true"
            }
            _ => {
                "holdfast may be looking at another cluster than Helm: check the kubeconfig and HELM_DRIVER"
            }
        };
        let installs = self.helm.as_ref().is_none_or(|line| line.is_on("install"));
        if self.verb() == Some(Verb::Upgrade) && !installs {
            let what = format!("Helm is upgrading release {release}, but holdfast cannot find it");
            return Err(Problem::refusal(what, help));
        }
        Ok(())
    }

    /// Helm's clean-up deletes a new template after the pool has switched to it, `keep` or not.
    fn check_cleanup_on_fail(
        &self,
        past: &Past,
        next: &Next,
        settings: &Settings,
    ) -> Result<(), Problem> {
        let cleans_up =
            |line: &CommandLine| line.is_on("cleanup-on-fail") && !line.rolls_back_on_failure();
        if !self.helm.as_ref().is_some_and(cleans_up) {
            return Ok(());
        }
        let tracked = past.tracked();
        match next
            .charted()
            .find(|o| settings.rules.is_template(&o.id.kind) && !tracked.contains(&o.id))
        {
            None => Ok(()),
            Some(added) => Err(Problem::refusal(
                format!(
                    "if this upgrade failed, --cleanup-on-fail would delete {} while a pool uses it",
                    added.id
                ),
                "leave out --cleanup-on-fail, or run `helm holdfast upgrade`, whose clean-up spares what is in use",
            )),
        }
    }
}
