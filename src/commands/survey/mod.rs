//! The state of every template in scope, as `status`, `prune` and `restore` see it.

mod missing;
mod releases;

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

pub use releases::{Release, Releases};

use super::holders;
use crate::cluster::{Catalog, Cluster, Detail, Listing, Scope};
use crate::helm::{Driver, Store};
use crate::manifest::{GroupKind, ObjectId};
use crate::problem::Problem;
use crate::refs::{KindPattern, Role, Rules};
use crate::report::templates::{Row, State};
use crate::retention::prunable::{Custody, Policy};
use crate::retention::{Caution, Live, ReleaseId, Scene, Standing, Subject, Verdict, decide};

pub struct Query<'a> {
    pub cluster: &'a Cluster,
    pub driver: Driver,
    pub rules: &'a Rules,
    pub scope: Scope,
    pub release: Option<ReleaseId>,
    pub storage_namespace: Option<&'a str>,
    /// Templates, if there are none.
    pub kinds: Vec<KindPattern>,
    pub selector: Option<&'a str>,
    /// Only `prune` has one. Without it nothing counts as being on its way out.
    pub policy: Option<Policy>,
}

pub struct Survey {
    pub rows: Vec<Row>,
    pub catalog: Catalog,
    pub releases: BTreeMap<ReleaseId, Release>,
}

/// Looks again and again without reading an unchanged record twice.
pub struct Surveyor<'a> {
    pub query: &'a Query<'a>,
    pub releases: Releases<'a>,
}

/// One look at the cluster.
struct Sight {
    catalog: Catalog,
    scopes: BTreeSet<Scope>,
    live: Vec<Live>,
    /// What the label selector matches, if there is one.
    selected: Option<HashSet<ObjectId>>,
    caution: Caution,
    releases: BTreeMap<ReleaseId, Release>,
}

impl Query<'_> {
    pub fn store(&self) -> Store<'_> {
        Store { cluster: self.cluster, driver: self.driver }
    }

    pub fn covers(&self, kind: &GroupKind) -> bool {
        match self.kinds.as_slice() {
            [] => self.rules.is_template(kind),
            kinds => kinds.iter().any(|pattern| pattern.matches(kind)),
        }
    }

    fn owner_kinds(&self) -> &[KindPattern] {
        self.policy.as_ref().map_or(&[], |policy| &policy.owner_kinds)
    }

    /// The flags reach objects that no release owns.
    fn reaches_further(&self) -> bool {
        !self.kinds.is_empty() && (self.selector.is_some() || !self.owner_kinds().is_empty())
    }

    fn owner(&self, live: &Live) -> Option<ReleaseId> {
        live.release().filter(|_| !live.is_derived(self.rules))
    }
}

impl<'a> Surveyor<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        Self { query, releases: Releases::new(query) }
    }

    /// `deleted` objects that are no longer there are decided on as if they were.
    pub async fn survey(&mut self, deleted: &[Live]) -> Result<Survey> {
        let (query, rules) = (self.query, self.query.rules);
        let sight = self.look(deleted).await?;
        let there: HashSet<_> = sight.live.iter().map(|live| &live.id).collect();
        let ghosts = deleted.iter().filter(|live| !there.contains(&live.id));
        let covered = sight
            .live
            .iter()
            .filter(|live| query.covers(&live.id.kind) && sight.contains(&live.id));
        let objects: Vec<_> =
            covered.chain(ghosts.clone()).map(|live| (live, query.owner(live))).collect();
        let current: HashMap<_, _> = (sight.releases.iter())
            .flat_map(|(id, release)| release.charted().map(move |entry| (&entry.object.id, id)))
            .collect();

        let now = Timestamp::now();
        let mut rows: Vec<_> = (objects.iter())
            .map(|(live, owner)| {
                let custody = sight.custody(query, live, owner.as_ref());
                let bars = query.policy.as_ref().map(|policy| policy.bars(live, &custody, now));
                let listed =
                    sight.lists(query, live, owner.as_ref(), &current) || !there.contains(&live.id);
                (Row::of(live, owner.clone(), custody, bars.unwrap_or_default()), listed)
            })
            .collect();
        let absent = missing::templates(query, &sight, &current, deleted);
        rows.extend(self.attribute(absent, &sight).await?);

        let lives: HashMap<_, _> = objects.iter().map(|(live, _)| (&live.id, *live)).collect();
        let standing = |(row, listed): &(Row, bool)| {
            let leaving =
                *listed && query.policy.is_some() && row.bars.is_empty() && row.live.is_some();
            match current.contains_key(&row.id) {
                true => Standing::Current,
                false if leaving => Standing::Leaving,
                false => Standing::Lingering,
            }
        };
        let subjects: Vec<_> = (rows.iter())
            .map(|listed @ (row, _)| Subject {
                id: &row.id,
                release: row.release.as_ref(),
                standing: standing(listed),
                live: lives.get(&row.id).copied(),
                stored: None,
            })
            .collect();
        let owners: HashMap<_, _> =
            sight.live.iter().filter_map(|live| Some((&live.id, query.owner(live)?))).collect();
        let pools = owners
            .iter()
            .map(|(id, owner)| (*id, owner))
            .chain(current.iter().map(|(id, r)| (*id, *r)));
        let mut deployments: Vec<_> =
            pools.filter(|(id, _)| rules.role(&id.kind) == Role::MachineDeployment).collect();
        deployments.sort();
        let passive_ghosts = ghosts.filter(|live| rules.role(&live.id.kind).is_passive());
        let charted = sight.releases.values().flat_map(Release::charted);
        let verdicts = decide(&Scene {
            rules,
            subjects: &subjects,
            rendered: &charted.map(|entry| &entry.object).collect::<Vec<_>>(),
            live: &sight.live.iter().chain(passive_ghosts).collect::<Vec<_>>(),
            deployments: &deployments,
            caution: sight.caution,
        });

        let finish = |((mut row, listed), verdict): ((Row, bool), Verdict)| {
            row.state = state(&row, &verdict, &owners, rules);
            row.verdict = verdict;
            listed.then_some(row)
        };
        let mut rows: Vec<_> = rows.into_iter().zip(verdicts).filter_map(finish).collect();
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        if let Some(release) =
            query.release.as_ref().filter(|id| rows.is_empty() && !sight.releases.contains_key(id))
        {
            let help = "check the name, -n, --kube-context, HELM_DRIVER and --storage-namespace";
            return Err(Problem::failure(format!("cannot find release {release}"), help).into());
        }
        Ok(Survey { rows, catalog: sight.catalog, releases: sight.releases })
    }

    /// Objects first and records second: Helm writes a revision's record before its objects, so a
    /// new template is never seen without the record that makes it current.
    async fn look(&mut self, deleted: &[Live]) -> Result<Sight> {
        let Query { cluster, rules, scope, .. } = self.query;
        let query = self.query;
        let mut ids: BTreeSet<_> = query.release.iter().cloned().collect();
        let named = self.releases.find(&ids, scope).await?;
        let entries = named.values().flat_map(Release::charted);
        let mut scopes: BTreeSet<_> =
            entries.map(|entry| Scope::Namespace(entry.object.id.namespace.clone())).collect();
        scopes.extend(
            deleted
                .iter()
                .filter(|_| *scope != Scope::Everywhere)
                .map(|live| Scope::Namespace(live.id.namespace.clone())),
        );
        scopes.insert(scope.clone());

        let catalog = cluster.catalog(rules, &query.kinds).await?;
        let covered = || {
            catalog.iter().filter(|resource| resource.namespaced && query.covers(&resource.kind))
        };
        let metadata = || {
            covered().flat_map(|r| {
                scopes.iter().map(move |scope| Listing::new(r, scope, Detail::Metadata))
            })
        };
        let mut listings = holders::listings(&catalog, rules, &scopes, |_| false);
        listings.extend(metadata());
        let selected = async {
            let Some(selector) = query.selector else { return Ok(None) };
            let matches = cluster
                .list(metadata().map(|listing| listing.selecting(selector)).collect(), rules);
            Ok(Some(matches.await?.into_iter().map(|live| live.id).collect()))
        };
        let (mut live, selected, (clusters, caution)) = tokio::try_join!(
            cluster.list(listings, rules),
            selected,
            holders::far_clusters(
                cluster,
                &catalog,
                rules,
                covered().map(|resource| &resource.kind)
            )
        )?;

        if query.release.is_none() || query.reaches_further() {
            let telling =
                |live: &&Live| query.covers(&live.id.kind) || rules.role(&live.id.kind).is_pool();
            ids.extend(
                live.iter().chain(deleted).filter(telling).filter_map(|live| query.owner(live)),
            );
        }
        live.extend(clusters);
        let releases = self.releases.find(&ids, scope).await?;
        Ok(Sight { catalog, scopes, live, selected, caution, releases })
    }

    /// Rows for missing templates. One that no holder ties to a release may be in its history.
    async fn attribute(
        &mut self,
        absent: BTreeMap<ObjectId, Option<ReleaseId>>,
        sight: &Sight,
    ) -> Result<Vec<(Row, bool)>> {
        let wanted = self.query.release.as_ref();
        let mut past = Vec::new();
        if let Some(release) = wanted.and_then(|id| sight.releases.get(id))
            && absent.values().any(|owner| owner.as_ref() != wanted)
        {
            past = self.releases.whole_history(&release.history).await?;
        }
        let past: HashSet<_> = past
            .iter()
            .flat_map(|contents| &contents.entries)
            .map(|entry| &entry.object.id)
            .collect();
        let row = |(id, owner): (ObjectId, Option<ReleaseId>)| {
            let owner = if past.contains(&id) { wanted.cloned() } else { owner };
            let listed = wanted.is_none() || owner.as_ref() == wanted;
            (Row::missing(id, owner), listed)
        };
        Ok(absent.into_iter().map(row).collect())
    }
}

impl Sight {
    fn contains(&self, id: &ObjectId) -> bool {
        self.scopes.iter().any(|scope| scope.contains(&id.namespace))
    }

    fn custody(&self, query: &Query, live: &Live, owner: Option<&ReleaseId>) -> Custody {
        let Some(owner) = owner else {
            let is_clone = live.is_derived(query.rules) && !query.rules.is_template(&live.id.kind);
            return if query.reaches_further() && !is_clone {
                Custody::Requested
            } else {
                Custody::Unclaimed
            };
        };
        match self.releases.get(owner) {
            None => Custody::NoRecord(owner.clone()),
            Some(release) if release.busy => Custody::Busy(owner.clone()),
            Some(_) if !query.scope.contains(&owner.namespace) => Custody::Elsewhere(owner.clone()),
            Some(_) => Custody::Settled,
        }
    }

    /// Whether the query asks about `live`.
    fn lists(
        &self,
        query: &Query,
        live: &Live,
        owner: Option<&ReleaseId>,
        current: &HashMap<&ObjectId, &ReleaseId>,
    ) -> bool {
        let named_owners = || {
            live.owners
                .iter()
                .filter(|owner| query.policy.as_ref().is_some_and(|p| p.names_owner(&owner.kind)))
        };
        let in_release = match (&query.release, owner) {
            (None, _) => true,
            (Some(release), Some(owner)) => release == owner,
            (Some(release), None) if current.get(&live.id) == Some(&release) => true,
            // With a release named, an owner must be one of its objects.
            (Some(release), None) => {
                let is_of_release = |kind: &str, name: &str| {
                    current.iter().any(|(id, of)| {
                        *of == release
                            && id.kind.kind == kind
                            && id.name == name
                            && id.namespace == live.id.namespace
                    })
                };
                query.reaches_further()
                    && (query.owner_kinds().is_empty()
                        || named_owners().any(|owner| is_of_release(&owner.kind, &owner.name)))
            }
        };
        in_release
            && self.selected.as_ref().is_none_or(|selected| selected.contains(&live.id))
            && (query.owner_kinds().is_empty() || named_owners().next().is_some())
    }
}

fn state(
    row: &Row,
    verdict: &Verdict,
    owners: &HashMap<&ObjectId, ReleaseId>,
    rules: &Rules,
) -> State {
    // With no record to say so, a template is current if one of its release's own pools uses it.
    let in_use_by_release = || {
        let is_own = |id: &ObjectId| {
            rules.role(&id.kind) != Role::Template && owners.get(id) == row.release.as_ref()
        };
        matches!(row.custody, Custody::NoRecord(_))
            && verdict.holders().iter().any(|holder| is_own(&holder.id))
    };
    match verdict {
        _ if row.live.is_none() => State::Missing,
        Verdict::Current { .. } => State::Current,
        Verdict::Held { .. } if in_use_by_release() => State::Current,
        Verdict::Held { .. } | Verdict::Unsure(_) | Verdict::Foreign { .. } => State::Held,
        Verdict::Unused => State::Unused,
    }
}
