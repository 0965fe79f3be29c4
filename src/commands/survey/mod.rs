//! The state of every template in scope, as `status`, `prune` and `restore` see it.

mod missing;
mod query;
mod releases;
mod sight;

use std::collections::{BTreeMap, HashMap, HashSet};

use anyhow::Result;
use jiff::Timestamp;

pub use query::Query;
pub use releases::{Release, Releases};
use sight::Sight;

use crate::cluster::Catalog;
use crate::report::templates::{Row, State};
use holdfast_core::manifest::ObjectId;
use holdfast_core::problem::Problem;
use holdfast_core::refs::{Kinds, Role};
use holdfast_core::retention::prunable::Ownership;
use holdfast_core::retention::{Intent, Live, ReleaseId, Scene, Subject, Verdict, decide};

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

impl<'a> Surveyor<'a> {
    pub fn new(query: &'a Query<'a>) -> Self {
        Self { query, releases: Releases::new(query) }
    }

    /// `deleted` objects that are no longer there are decided on as if they were.
    pub async fn survey(&mut self, deleted: &[Live]) -> Result<Survey> {
        let (query, kinds) = (self.query, self.query.kinds);
        let sight = Sight::take(query, &mut self.releases, deleted).await?;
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
                let ownership = sight.ownership(query, live, owner.as_ref());
                let bars = query.policy.as_ref().map(|policy| policy.bars(live, &ownership, now));
                let listed =
                    sight.lists(query, live, owner.as_ref(), &current) || !there.contains(&live.id);
                (Row::of(live, owner.clone(), ownership, bars.unwrap_or_default()), listed)
            })
            .collect();
        let absent = missing::templates(query, &sight, &current, deleted);
        rows.extend(self.attribute(absent, &sight).await?);

        let lives: HashMap<_, _> = objects.iter().map(|(live, _)| (&live.id, *live)).collect();
        let standing = |(row, listed): &(Row, bool)| {
            let leaving =
                *listed && query.policy.is_some() && row.bars.is_empty() && row.live.is_some();
            match current.contains_key(&row.id) {
                true => Intent::Current,
                false if leaving => Intent::Leaving,
                false => Intent::Lingering,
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
            pools.filter(|(id, _)| kinds.role(&id.kind) == Role::MachineDeployment).collect();
        deployments.sort();
        let passive_ghosts = ghosts.filter(|live| kinds.role(&live.id.kind).is_passive());
        let charted = sight.releases.values().flat_map(Release::charted);
        let verdicts = decide(&Scene {
            kinds,
            subjects: &subjects,
            rendered: &charted.map(|entry| &entry.object).collect::<Vec<_>>(),
            live: &sight.live.iter().chain(passive_ghosts).collect::<Vec<_>>(),
            deployments: &deployments,
            caution: sight.caution,
        });

        let finish = |((mut row, listed), verdict): ((Row, bool), Verdict)| {
            row.state = state(&row, &verdict, &owners, kinds);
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

fn state(
    row: &Row,
    verdict: &Verdict,
    owners: &HashMap<&ObjectId, ReleaseId>,
    kinds: &Kinds,
) -> State {
    // With no record to say so, a template is current if one of its release's own pools uses it.
    let in_use_by_release = || {
        let is_own = |id: &ObjectId| {
            kinds.role(&id.kind) != Role::Template && owners.get(id) == row.release.as_ref()
        };
        matches!(row.ownership, Ownership::NoRecord(_))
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
