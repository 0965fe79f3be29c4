//! The state of every template in scope, for `status`, `prune`, `restore` and the guard.
//!
//! Every object in view is decided on, by rules that no flag changes. The query then picks rows.

mod applications;
mod holds;
mod look;
mod missing;
mod query;
mod releases;
mod row;
mod strays;

use std::collections::{BTreeMap, HashMap};
use std::sync::Arc;

use applications::Applications;
use jiff::Timestamp;
use look::Look;
pub use query::{Coverage, Query};
pub use releases::Release;
pub use row::{Ownership, Row, State, Unmakable, needed_now};
pub use strays::{Stray, Straying};

use super::decide::{Case, Decided, Intent, Subject};
use super::{Inventory, Live, Presence, Question, ReleaseId, Stop, Verdict};
use crate::manifest::{Entry, ObjectId};
use crate::problem::Problem;
use crate::refs::{CORE_GROUP, Kinds, Role};

#[derive(Clone, Copy)]
pub struct Surveying<'a> {
    pub kinds: &'a Kinds,
    pub query: &'a Query,
    /// Those of these that are no longer there are decided on, and listed, as if they were.
    pub deleted: &'a [Arc<Live>],
    pub now: Timestamp,
}

pub struct Survey {
    /// In order of namespace, kind and name.
    pub rows: Vec<Row>,
    /// Those whose records were found, in scope or near it.
    pub releases: BTreeMap<ReleaseId, Release>,
    /// Pools in scope that do not run what their deployer believes.
    pub strays: Vec<Stray>,
}

/// What the releases' records, and Argo CD's Applications, say of each object.
struct Records<'a> {
    current: HashMap<&'a ObjectId, &'a ReleaseId>,
    stored: HashMap<&'a ObjectId, &'a Entry>,
    applications: Applications,
}

impl<'a> Records<'a> {
    fn of(releases: &'a BTreeMap<ReleaseId, Release>, applications: Applications) -> Self {
        let mut records = Self { current: HashMap::new(), stored: HashMap::new(), applications };
        for (id, release) in releases {
            records.current.extend(release.charted().map(|entry| (&entry.object.id, id)));
            for entry in release.stored() {
                records.stored.entry(&entry.object.id).or_insert(entry);
            }
        }
        records
    }

    fn intent(&self, id: &ObjectId, otherwise: Intent) -> Intent {
        let is_rendered = self.current.contains_key(id) || self.applications.render(id);
        if is_rendered { Intent::Current } else { otherwise }
    }
}

impl Question for Surveying<'_> {
    type Answer = Survey;

    fn kinds(&self) -> &Kinds {
        self.kinds
    }

    fn ask(&self, inventory: &Inventory) -> Result<Survey, Stop> {
        let Self { kinds, query, .. } = *self;
        let look = self.look(inventory)?;
        let absentees = self.absentees(inventory, &look)?;
        let records = Records::of(&look.found.releases, self.applications(inventory, &look)?);

        let ghosts = self.deleted.iter().filter(|live| inventory.get(&live.id).is_none());
        let objects =
            inventory.live().chain(ghosts.clone()).filter(|live| look.reaches(&live.id.namespace));
        let makers: BTreeMap<_, _> =
            objects.map(|live| (&live.id, (live, live.maker(kinds)))).collect();
        let there = makers
            .values()
            .filter_map(|(live, maker)| self.subject(live, maker.as_ref(), &records));
        let absent = absentees.iter().map(|(id, absentee)| Subject {
            id,
            release: absentee.release.as_ref(),
            intent: records.intent(id, Intent::Leaving),
            presence: Presence::Absent,
            stored: absentee.document.map(|(entry, _)| &entry.object),
        });
        let made = makers.iter().filter_map(|(id, (_, maker))| Some((*id, maker.as_ref()?)));
        let charted = look.found.releases.values().flat_map(Release::charted);
        let decided = Case::new(kinds, inventory, there.chain(absent).collect())
            .recalling(ghosts.filter(|live| kinds.role(&live.id.kind).is_passive()))
            .rendering(charted.map(|entry| &entry.object))
            .with_pools(made.chain(records.current.iter().map(|(id, release)| (*id, *release))))
            .decide();

        let row = |decided: Decided| {
            let document = absentees.get(decided.subject.id).and_then(|absentee| absentee.document);
            let mut row = self.row(decided, &look, &records, |id| makers.get(id)?.1.as_ref())?;
            row.document = document.map(|(entry, method)| (entry.clone(), method));
            Some(row)
        };
        let mut rows: Vec<_> = decided.into_iter().filter_map(row).collect();
        holds::mark_in_use(&mut rows, kinds);
        self.check_kinds_are_holdable(inventory, &records)?;
        rows.retain(|row| self.lists(row, inventory, &look, &records));
        rows.sort_by(|a, b| a.id.cmp(&b.id));
        if matches!(query.coverage, Coverage::Shown | Coverage::Holdable) {
            holds::date(&mut rows, inventory, &look.found.releases)?;
        }
        let strays = self.strays(inventory, &look, &records.applications);
        Ok(Survey { rows, releases: look.found.releases.clone(), strays })
    }
}

impl Surveying<'_> {
    /// `None` for what is only ever a holder.
    fn subject<'a>(
        &self,
        live: &'a Arc<Live>,
        maker: Option<&'a ReleaseId>,
        records: &Records<'a>,
    ) -> Option<Subject<'a>> {
        let (kinds, id) = (self.kinds, &live.id);
        let stored = records.stored.get(id).map(|entry| &entry.object);
        let could_be_held =
            kinds.is_guessable(&id.kind) || (!kinds.is_holder(&id.kind) && stored.is_some());
        let otherwise = match maker {
            _ if kinds.is_template(&id.kind) => Intent::Leaving,
            Some(_) if could_be_held => Intent::Leaving,
            _ if self.query.covers(kinds, &id.kind) => Intent::Lingering,
            _ => return None,
        };
        Some(Subject {
            id,
            release: maker,
            intent: records.intent(id, otherwise),
            presence: Presence::There(live),
            stored,
        })
    }

    /// `None` for an object that is neither there nor needed.
    fn row<'m>(
        &self,
        decided: Decided,
        look: &Look,
        records: &Records,
        maker: impl Fn(&ObjectId) -> Option<&'m ReleaseId>,
    ) -> Option<Row> {
        let Decided { subject, verdict, named_by } = decided;
        let ownership = subject.live().map_or(Ownership::Unclaimed, |live| {
            records.applications.overrule(live, self.ownership(live, subject.release, look))
        });
        // With no record to say so, a template is current if one of its release's own pools uses it.
        let is_used_by_its_release = || {
            let is_own = |id: &ObjectId| {
                self.kinds.role(&id.kind) != Role::Template && maker(id) == subject.release
            };
            matches!(ownership, Ownership::NoRecord(_) | Ownership::RecordUnseen(_))
                && verdict.holders().iter().any(|holder| is_own(&holder.id))
        };
        let state = match &verdict {
            Verdict::Unused if subject.live().is_none() => return None,
            Verdict::Current { by }
                if subject.live().is_none()
                    && by.is_empty()
                    && !self.kinds.is_template(&subject.id.kind) =>
            {
                return None;
            }
            _ if subject.live().is_none() => State::Missing,
            Verdict::Current { .. } => State::Current,
            Verdict::Held { .. } if is_used_by_its_release() => State::Current,
            Verdict::Held { .. } | Verdict::Unsure(_) | Verdict::Foreign { .. } => State::Held,
            Verdict::Unused => State::Unused,
        };
        Some(Row {
            id: subject.id.clone(),
            release: subject.release.cloned(),
            live: subject.live().cloned(),
            kept: subject.live().is_some() && subject.is_kept(),
            state,
            verdict,
            ownership,
            named_by,
            in_use: false,
            held_since: None,
            document: None,
        })
    }

    fn ownership(&self, live: &Live, maker: Option<&ReleaseId>, look: &Look) -> Ownership {
        let Some(maker) = maker else {
            let is_clone = live.is_derived(self.kinds) && !self.kinds.is_template(&live.id.kind);
            let is_reached = self.query.reaches_further() && !is_clone;
            return if is_reached { Ownership::Requested } else { Ownership::Unclaimed };
        };
        match look.found.releases.get(maker) {
            None if look.found.unseen.contains(maker) => Ownership::RecordUnseen(maker.clone()),
            None => Ownership::NoRecord(maker.clone()),
            Some(release) if release.busy => Ownership::Busy(maker.clone()),
            Some(_) if !self.query.scope.contains(&maker.namespace) => {
                Ownership::Elsewhere(maker.clone())
            }
            Some(_) => Ownership::Settled,
        }
    }

    /// `--kind` takes a custom resource from outside Cluster API only where something shows that
    /// holders name it. Otherwise "unused" would be said of every object of any kind.
    fn check_kinds_are_holdable(
        &self,
        inventory: &Inventory,
        records: &Records,
    ) -> Result<(), Problem> {
        let Coverage::Kinds(wanted) = &self.query.coverage else { return Ok(()) };
        let stored = records.stored.values();
        let nameable = super::Nameable::new(self.kinds, stored.clone().map(|entry| &entry.object));
        let served = inventory.catalog().iter().map(|resource| &resource.kind);
        for kind in served.filter(|kind| wanted.iter().any(|pattern| pattern.matches(kind))) {
            let is_shown = (nameable.contains(kind) && kind.group != CORE_GROUP)
                || self.kinds.role(kind).is_passive()
                || stored
                    .clone()
                    .any(|entry| entry.object.id.kind == *kind && entry.document.is_held())
                || inventory.live().flat_map(|live| &live.references).any(|r| r.kind.matches(kind));
            if !is_shown {
                return Err(Problem::failure(
                    format!("prune never deletes a {kind}: no holder here names that kind"),
                    "name a template, or another kind that holders reference; template-kinds in the config adds more",
                ));
            }
        }
        Ok(())
    }

    /// Whether the query asks about this row.
    fn lists(&self, row: &Row, inventory: &Inventory, look: &Look, records: &Records) -> bool {
        let query = self.query;
        let is_of_kind = query.covers(self.kinds, &row.id.kind)
            || match query.coverage {
                Coverage::Templates | Coverage::Kinds(_) => false,
                Coverage::Needed => row.state == State::Missing,
                Coverage::Shown => {
                    let is_held =
                        records.stored.get(&row.id).is_some_and(|entry| entry.document.is_held());
                    row.state == State::Missing
                        || (!row.verdict.is_guess()
                            && (is_held || look.named_kinds.contains(&row.id.kind)))
                }
                Coverage::Holdable => true,
            };
        let Some(live) = &row.live else {
            return is_of_kind
                && match &query.release {
                    Some(release) => row.release.as_ref() == Some(release),
                    None => query.scope.contains(&row.id.namespace),
                };
        };
        if inventory.get(&row.id).is_none() {
            return true;
        }
        let named_owners = || live.owners.iter().filter(|owner| query.names_owner(&owner.kind));
        let is_in_scope = match (&query.release, &row.release) {
            (None, _) => query.scope.contains(&row.id.namespace),
            (Some(release), Some(maker)) => release == maker,
            (Some(release), None) if records.current.get(&row.id) == Some(&release) => true,
            // With a release named, an owner must be one of its objects.
            (Some(release), None) => {
                let is_of_release = |id: ObjectId| records.current.get(&id) == Some(&release);
                let is_of_its_topology = query.with_topology
                    && live.is_topology_owned()
                    && live.cluster_id().is_some_and(is_of_release);
                is_of_its_topology
                    || query.reaches_further()
                        && (query.owner_kinds.is_empty()
                            || named_owners()
                                .any(|owner| is_of_release(owner.id(&row.id.namespace))))
            }
        };
        is_of_kind
            && is_in_scope
            && (query.selector.is_none() || inventory.is_match(&row.id))
            && (query.owner_kinds.is_empty() || named_owners().next().is_some())
    }
}

impl Survey {
    /// A release that was asked for by name must show somehow: it may be a typo.
    pub fn check_found(&self, query: &Query) -> Result<(), Problem> {
        match &query.release {
            Some(release) if self.rows.is_empty() && !self.releases.contains_key(release) => {
                let help =
                    "check the name, -n, --kube-context, HELM_DRIVER and --storage-namespace";
                Err(Problem::failure(format!("cannot find release {release}"), help))
            }
            _ => Ok(()),
        }
    }
}
