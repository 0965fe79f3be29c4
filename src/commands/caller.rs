//! Who started the post-renderer, for which release and in which cluster.

use anyhow::Result;

use super::plan::{Deployed, Planner, Proposed};
use super::post_render::Request;
use super::{Settings, variable_for};
use crate::cluster::{Cluster, Environment, Target};
use crate::helm::ancestor::{self, Ancestor};
use crate::helm::{CommandLine, Driver, Store, Verb};
use holdfast_core::problem::Problem;
use holdfast_core::retention::StoredObjects;

pub struct Caller {
    /// `None` where Helm is about to make a name up.
    pub name: Option<String>,
    pub target: Target,
    driver: Driver,
    /// `None` in a pipe.
    helm: Option<CommandLine>,
}

impl Caller {
    pub fn identify(request: &Request) -> Result<Self> {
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
            let variable = variable_for(flag);
            return Err(Problem::refusal(
                format!("the post-renderer's {flag} contradicts what Helm is using"),
                format!("leave out {flag} and {variable}: holdfast reads Helm's own command line"),
            )
            .into());
        }
        let name = name.or(request.release).map(str::to_owned);
        Ok(Self { name, target, driver: Driver::of(&environment), helm: Some(line) })
    }

    pub fn verb(&self) -> Option<Verb> {
        self.helm.as_ref()?.verb()
    }

    /// `None` for a first install.
    pub async fn read_past(
        &self,
        planner: &Planner<'_>,
        next: &Proposed,
        request: &Request<'_>,
    ) -> Result<Option<Deployed>> {
        let Planner { cluster, release, settings, .. } = planner;
        let store = Store { cluster, driver: self.driver };
        let history = store.history(release).await?;
        if history.is_installed() {
            let records = store.records(&history.live()).await?;
            let manifests: Vec<_> =
                records.iter().map(|record| record.read_manifest()).collect::<Result<_>>()?;
            return Ok(Some(Deployed::Records(StoredObjects::read(&manifests, &settings.kinds)?)));
        }

        // Where Helm keeps its records in plain view, their absence is the answer.
        let in_view = self.helm.is_some() && self.driver != Driver::Other && request.live.is_none();
        if !in_view && history.last().is_none() {
            let past = Deployed::from_annotations(planner, next).await?;
            if !past.tracked().is_empty() {
                return Ok(Some(past));
            }
        }
        self.check_first_install(planner, next)?;
        Ok(None)
    }

    /// Nothing of the release was found. That must not come of looking in the wrong place.
    fn check_first_install(&self, planner: &Planner, next: &Proposed) -> Result<(), Problem> {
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
    pub fn check_cleanup_on_fail(
        &self,
        past: &Deployed,
        next: &Proposed,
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
            .find(|o| settings.kinds.is_template(&o.id.kind) && !tracked.contains(&o.id))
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
