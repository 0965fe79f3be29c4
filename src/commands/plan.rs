//! What becomes of a release's objects when a new manifest takes the place of its old ones.

use std::collections::{BTreeMap, BTreeSet, HashSet};

use anyhow::Result;

use super::held::{self, Wanted};
use super::{Settings, holders};
use crate::cluster::{Catalog, Cluster, Detail, Listing, Scope};
use crate::report::account::Account;
use holdfast_core::manifest::{Entry, Manifest, Object, ObjectId};
use holdfast_core::problem::{Problem, shell_word};
use holdfast_core::refs::{KindPattern, Kinds, Role};
use holdfast_core::retention::{
    Caution, Census, Intent, Live, LiveIndex, Nameable, ReleaseId, Scene, Stored, StoredObjects,
    Subject, Verdict, check_drop_all, decide,
};

/// What tells which objects are the release's own.
pub enum Deployed {
    Records(StoredObjects),
    /// There is no record to read. These are the live objects whose annotations name the release.
    Annotations(Vec<Live>),
}

/// The manifest that Helm is about to apply.
pub struct Proposed {
    pub manifest: Manifest,
    /// Its holders, templates among them.
    pub holders: Vec<Entry>,
}

impl Proposed {
    pub fn new(manifest: Manifest, kinds: &Kinds) -> Result<Self> {
        Ok(Self { holders: manifest.entries(|kind| kinds.is_holder(kind))?, manifest })
    }

    /// The holders that the chart itself puts in the release.
    pub fn charted(&self) -> impl Iterator<Item = &Object> {
        self.holders.iter().filter(|entry| entry.is_charted()).map(|entry| &entry.object)
    }
}

pub struct Planner<'a> {
    pub cluster: &'a Cluster,
    pub release: &'a ReleaseId,
    pub settings: &'a Settings,
    /// "upgrade" or "rollback", and the flags that take kubectl to the cluster; for messages.
    pub operation: &'static str,
    pub kubectl_flags: String,
}

#[derive(Default)]
pub struct Plan {
    pub account: Account,
    /// The held objects' documents, in a stable order.
    pub documents: BTreeMap<ObjectId, String>,
    /// The holders that were read.
    pub live: Vec<Live>,
}

/// An object of the release.
struct Own<'a> {
    id: &'a ObjectId,
    stored: Option<&'a Stored>,
}

impl Own<'_> {
    fn is_tracked(&self) -> bool {
        self.stored.is_none_or(|stored| stored.tracked)
    }
}

impl Deployed {
    /// Reads the metadata of whatever the release could own, in the namespaces that `next` uses.
    pub async fn from_annotations(planner: &Planner<'_>, next: &Proposed) -> Result<Self> {
        let Planner { cluster, release, settings: Settings { kinds, .. }, .. } = planner;
        let nameable = Nameable::new(kinds, next.charted());
        let named: Vec<_> = kinds.paths.iter().map(|rule| rule.kind.clone()).collect();
        let catalog = cluster.catalog(kinds, &named).await?;
        let scopes = scopes(release, next.charted().map(|object| &object.id));
        let listings = (catalog.iter().filter(|resource| resource.namespaced))
            .filter(|r| nameable.contains(&r.kind) || kinds.role(&r.kind).is_worker_pool())
            .flat_map(|r| scopes.iter().map(move |scope| Listing::new(r, scope, Detail::Metadata)));
        let mut live = cluster.list(listings.collect(), kinds).await?;
        live.retain(|live| live.release().as_ref() == Some(release) && !live.is_derived(kinds));
        Ok(Self::Annotations(live))
    }

    fn own(&self) -> Vec<Own<'_>> {
        match self {
            Self::Records(stored) => stored
                .iter()
                .map(|stored| Own { id: &stored.entry.object.id, stored: Some(stored) })
                .collect(),
            Self::Annotations(live) => {
                live.iter().map(|live| Own { id: &live.id, stored: None }).collect()
            }
        }
    }

    pub fn records(&self) -> Option<&StoredObjects> {
        match self {
            Self::Records(stored) => Some(stored),
            Self::Annotations(_) => None,
        }
    }

    /// The objects that Helm has made for the release, and will delete when they are left out.
    pub fn tracked(&self) -> HashSet<&ObjectId> {
        self.own().into_iter().filter(Own::is_tracked).map(|own| own.id).collect()
    }
}

impl Planner<'_> {
    pub async fn plan(&self, past: &Deployed, next: &Proposed) -> Result<Plan> {
        let kinds = &self.settings.kinds;
        let own = past.own();
        let stored = own.iter().filter_map(|own| Some(&own.stored?.entry.object));
        let written: Vec<_> =
            stored.chain(next.holders.iter().map(|entry| &entry.object)).collect();
        let nameable = Nameable::new(kinds, written.iter().copied());
        let rendered = Census::of(kinds, next.charted().map(|object| &object.id.kind));
        let mut gone = left_out(&own, next, kinds)?;
        // Pools are never held, but if the last one goes it matters whether they are marked `keep`.
        gone.retain(|own| {
            nameable.contains(&own.id.kind)
                || (rendered.pools() == 0 && kinds.role(&own.id.kind).is_worker_pool())
        });
        if gone.is_empty() {
            return Ok(Plan::default());
        }
        let superseded: Vec<_> =
            gone.iter().filter(|own| nameable.contains(&own.id.kind)).copied().collect();

        let view = match self.look(&gone, &superseded, &written).await {
            // The way past a broken cluster: the stored documents are enough to hold everything.
            Err(_) if self.settings.hold_all && matches!(past, Deployed::Records(_)) => {
                View::default()
            }
            view => view?,
        };
        let index = LiveIndex::new(&view.live);
        let is_kept = |own: &Own| match index.get(own.id) {
            Some(live) => live.is_kept(),
            None => own.stored.is_some_and(|stored| stored.entry.object.is_kept()),
        };

        if !self.settings.allow_drop_all {
            let counted = own.iter().filter(|own| own.is_tracked() && !is_kept(own));
            let counted =
                counted.filter(|own| own.stored.is_none_or(|s| !s.entry.document.is_held()));
            let deployed = Census::of(kinds, counted.map(|own| &own.id.kind));
            check_drop_all(self.operation, self.release, deployed, rendered)?;
        }

        let subjects: Vec<_> = (superseded.iter())
            .map(|own| Subject {
                id: own.id,
                release: Some(self.release),
                standing: if own.is_tracked() && !is_kept(own) {
                    Intent::Leaving
                } else {
                    Intent::Lingering
                },
                live: index.get(own.id),
                stored: own.stored.map(|stored| &stored.entry.object),
            })
            .collect();
        let pools = own.iter().map(|own| own.id).chain(next.charted().map(|object| &object.id));
        let deployments = pools.filter(|id| kinds.role(&id.kind) == Role::MachineDeployment);
        let verdicts = decide(&Scene {
            kinds,
            subjects: &subjects,
            rendered: &next.holders.iter().map(|entry| &entry.object).collect::<Vec<_>>(),
            live: &view.live.iter().collect::<Vec<_>>(),
            deployments: &deployments.map(|id| (id, self.release)).collect::<Vec<_>>(),
            caution: if self.settings.hold_all { Caution::HoldAll } else { view.caution },
        });
        self.refuse_takeovers(&subjects, &verdicts)?;

        let mut account = Account::default();
        let mut wanted = Vec::new();
        for ((own, subject), verdict) in superseded.iter().zip(&subjects).zip(verdicts) {
            let is_there = subject.live.is_some() || !view.catalog.complete;
            if verdict.is_held() {
                wanted.push(Wanted { id: own.id, stored: own.stored, live: subject.live, verdict });
            } else if subject.standing == Intent::Leaving && is_there {
                account.dropped.push(own.id.clone());
            }
        }
        let documents = held::documents(self, &view.catalog, wanted, &mut account).await?;
        Ok(Plan { account, documents, live: view.live })
    }

    /// Reads the metadata of what is `gone`, and every holder that could name what is `superseded`.
    async fn look(
        &self,
        gone: &[&Own<'_>],
        superseded: &[&Own<'_>],
        written: &[&Object],
    ) -> Result<View> {
        let (cluster, kinds) = (self.cluster, &self.settings.kinds);
        let wanted_kinds: BTreeSet<_> = gone.iter().map(|own| &own.id.kind).collect();
        let wanted_kinds: Vec<_> = wanted_kinds.into_iter().map(KindPattern::exactly).collect();
        let catalog = cluster.catalog(kinds, &wanted_kinds).await?;
        let mut listings: Vec<_> = gone
            .iter()
            .filter_map(|own| Some(Listing::around(catalog.get(&own.id.kind)?, own.id)))
            .collect();
        let sought: BTreeSet<_> =
            superseded.iter().filter(|_| !self.settings.hold_all).map(|own| &own.id.kind).collect();
        if !sought.is_empty() {
            let holders =
                written.iter().map(|object| &object.id).filter(|id| kinds.is_holder(&id.kind));
            let scopes = scopes(self.release, holders.chain(superseded.iter().map(|own| own.id)));
            let irrelevant = holders::irrelevant_templates(&catalog, kinds, &sought, written);
            listings.extend(holders::listings(&catalog, kinds, &scopes, |kind| {
                irrelevant.contains(kind)
            }));
        }
        let (mut live, (clusters, caution)) = tokio::try_join!(
            cluster.list(listings, kinds),
            holders::far_clusters(cluster, &catalog, kinds, sought.iter().copied())
        )?;
        live.extend(clusters);
        Ok(View { catalog, live, caution })
    }

    /// Helm deletes by name, whoever owns the object now.
    fn refuse_takeovers(&self, subjects: &[Subject], verdicts: &[Verdict]) -> Result<(), Problem> {
        let (mut what, mut commands) = (String::new(), String::new());
        for (Subject { id, standing, .. }, verdict) in subjects.iter().zip(verdicts) {
            if let (Intent::Leaving, Verdict::Foreign { owner }) = (standing, verdict) {
                what += &format!("\n  {id} now belongs to release {owner}");
                commands += &format!(
                    "\n  kubectl {}-n {} annotate --overwrite {} {} helm.sh/resource-policy=keep",
                    self.kubectl_flags,
                    shell_word(&id.namespace),
                    shell_word(&id.kind.to_string()),
                    shell_word(&id.name)
                );
            }
        }
        if what.is_empty() {
            return Ok(());
        }
        Err(Problem::refusal(
            format!(
                "this {} of {} would delete what another release has taken over{what}",
                self.operation, self.release
            ),
            format!("tell Helm to keep it, and rerun:{commands}"),
        ))
    }
}

#[derive(Default)]
struct View {
    catalog: Catalog,
    live: Vec<Live>,
    caution: Caution,
}

/// The objects of `own` that `next` lacks.
fn left_out<'a, 'o>(
    own: &'a [Own<'o>],
    next: &Proposed,
    kinds: &Kinds,
) -> Result<Vec<&'a Own<'o>>> {
    let wanted_kinds: HashSet<_> =
        own.iter().map(|own| &own.id.kind).filter(|kind| !kinds.is_holder(kind)).collect();
    let others = next.manifest.headers(|kind| wanted_kinds.contains(kind))?;
    let objects = next.holders.iter().chain(&others).map(|entry| &entry.object);
    // Helm 4 passes its hooks to a post-renderer, but they are no part of the manifest.
    let present: HashSet<_> = objects.map(|object| (&object.id, object.is_hook())).collect();
    let is_hook = |own: &Own| own.stored.is_some_and(|stored| stored.entry.object.is_hook());
    let is_present =
        |own: &Own| present.contains(&(own.id, false)) || present.contains(&(own.id, is_hook(own)));
    Ok(own.iter().filter(|own| !is_present(own)).collect())
}

fn scopes<'a>(release: &'a ReleaseId, ids: impl Iterator<Item = &'a ObjectId>) -> BTreeSet<Scope> {
    let namespaces: BTreeSet<_> = ids.map(|id| &id.namespace).chain([&release.namespace]).collect();
    namespaces.into_iter().cloned().map(Scope::Namespace).collect()
}
