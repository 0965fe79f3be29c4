//! An upgrade, or the upgrade that a rollback amounts to: what to hold, and what to let go.

use std::collections::{BTreeMap, BTreeSet, HashMap, HashSet};

use anyhow::Result;

use super::held::{Held, HeldDocument};
use super::manifests::Own;
use super::{Account, Context, Deployed, Operation, Proposed, Secrets, VersionChange, refusals};
use crate::manifest::{Entry, GroupKind, Object, ObjectId};
use crate::refs::{Kinds, Role};
use crate::retention::decide::{Case, Decided, Intent, Subject};
use crate::retention::drop_all::{Census, check_drop_all};
use crate::retention::needs::{self, Holders, KindSet};
use crate::retention::{
    Inventory, Nameable, Needs, Presence, Question, Stop, Verdict, Weight, lost,
};

pub struct Change<'a> {
    context: Context<'a>,
    deployed: &'a Deployed,
    proposed: &'a Proposed,
    own: Vec<Own<'a>>,
    /// The metadata of the render's objects that are no holders, and that a holder could name.
    named: Vec<Entry>,
    /// Left out, and of a kind that a holder can name.
    superseded: Vec<Own<'a>>,
    /// Left out, and of a kind that only a guess can hold.
    guessable: Vec<Own<'a>>,
    /// Pools are never held, but if the last one goes it matters whether they are marked `keep`.
    last_pools: Vec<Own<'a>>,
    /// What the new chart renders and the deployed one does not.
    arriving: Vec<ObjectId>,
}

#[derive(Default)]
pub struct Plan {
    pub account: Account,
    /// The held objects' documents, in a stable order.
    pub documents: BTreeMap<ObjectId, String>,
    pub version_changes: Vec<VersionChange>,
}

impl<'a> Change<'a> {
    pub fn new(
        context: Context<'a>,
        deployed: &'a Deployed,
        proposed: &'a Proposed,
    ) -> Result<Self> {
        let (kinds, own) = (context.kinds, deployed.own());
        let holders = proposed.holders.iter().map(|entry| &entry.object);
        let nameable = Nameable::new(kinds, own.iter().filter_map(Own::object).chain(holders));
        let own_kinds: HashSet<_> = own.iter().map(|own| &own.id.kind).collect();
        let named =
            proposed.manifest.headers(|kind| !kinds.is_holder(kind) && own_kinds.contains(kind))?;

        // Helm 4 passes its hooks to a post-renderer, but they are no part of the manifest.
        let objects = proposed.holders.iter().chain(&named).map(|entry| &entry.object);
        let present: HashSet<_> = objects.map(|object| (&object.id, object.is_hook())).collect();
        let is_left_out = |own: &&Own| {
            let was_hook = own.object().is_some_and(Object::is_hook);
            let is_hidden = context.secrets == Secrets::Hidden && own.id.kind.is("", "Secret");
            !(is_hidden
                || present.contains(&(own.id, false))
                || present.contains(&(own.id, was_hook)))
        };
        let keeps_a_pool = proposed.charted().any(|o| kinds.role(&o.id.kind).is_worker_pool());
        let (mut superseded, mut guessable, mut last_pools) = (Vec::new(), Vec::new(), Vec::new());
        for own in own.iter().filter(is_left_out) {
            match &own.id.kind {
                kind if nameable.contains(kind) => superseded.push(*own),
                kind if kinds.is_guessable(kind) => guessable.push(*own),
                kind if kinds.role(kind).is_worker_pool() && !keeps_a_pool => last_pools.push(*own),
                _ => {}
            }
        }

        let charted: HashSet<_> =
            own.iter().filter(|own| own.is_charted()).map(|own| own.id).collect();
        let arriving = (proposed.holders.iter().chain(&named))
            .filter(|entry| !charted.contains(&entry.object.id) && entry.is_charted())
            .filter(|entry| {
                kinds.is_holder(&entry.object.id.kind) || nameable.contains(&entry.object.id.kind)
            })
            .map(|entry| entry.object.id.clone())
            .collect();
        Ok(Self {
            context,
            deployed,
            proposed,
            own,
            named,
            superseded,
            guessable,
            last_pools,
            arriving,
        })
    }

    /// The release's objects as its records and its new render give them.
    fn written(&self) -> impl Iterator<Item = &Object> {
        self.own.iter().filter_map(Own::object).chain(self.rendered())
    }

    fn rendered(&self) -> impl Iterator<Item = &Object> {
        self.proposed.holders.iter().chain(&self.named).map(|entry| &entry.object)
    }

    fn lets_go(&self) -> bool {
        !(self.superseded.is_empty() && self.guessable.is_empty() && self.last_pools.is_empty())
    }

    fn heals(&self) -> bool {
        self.context.heal_from.is_some() && !self.context.hold_all && self.has_holders()
    }

    fn has_holders(&self) -> bool {
        self.written().any(|object| self.context.kinds.is_holder(&object.id.kind))
    }

    /// Reads the metadata of what comes and goes, and every holder that could name what goes.
    fn read(&self, inventory: &Inventory) -> Result<(), Stop> {
        let Context { kinds, release, hold_all, operation, .. } = self.context;
        let required = self.context.weight(Weight::Required, self.deployed);
        let optional = match operation {
            // A first install may have no cluster to ask, or no CRDs yet.
            Operation::Install => Weight::BestEffort,
            _ => self.context.weight(Weight::UnlessDenied, self.deployed),
        };
        let going = || self.superseded.iter().chain(&self.last_pools).map(|own| own.id);
        let weight = if self.lets_go() { required } else { optional };
        needs::discover(inventory, weight, going().chain(&self.arriving).map(|id| &id.kind))?;

        let holders: Vec<_> =
            self.written().filter(|object| kinds.is_holder(&object.id.kind)).collect();
        if self.lets_go() && !hold_all {
            let implied =
                holders.iter().filter(|object| !object.is_hook()).map(|object| &object.id);
            needs::prove_served(inventory, kinds, implied.chain(going()).map(|id| &id.kind))?;
        }

        let mut needs = Needs::of(required, needs::around(inventory, going()))
            .and(optional, needs::around(inventory, &self.arriving));
        let sought = || self.superseded.iter().chain(&self.guessable).map(|own| own.id);
        let scopes =
            needs::scopes(&release.namespace, holders.iter().map(|o| &o.id).chain(sought()));
        let sought: KindSet = sought().map(|id| &id.kind).filter(|_| !hold_all).collect();
        if !sought.is_empty() {
            let skip = needs::irrelevant_templates(inventory, kinds, &sought, &holders);
            let seek_class = sought.iter().any(|kind| kinds.role(kind) == Role::ClusterClass);
            needs = Holders { kinds, scopes: &scopes, skip, seek_class }
                .add_to(needs, inventory, required);
        }
        if sought.iter().any(|kind| needs::may_own(kinds, kind)) {
            let dependents = self.named.iter().map(|entry| &entry.object.id);
            needs = needs.and(
                required,
                needs::around(inventory, dependents.filter(|id| id.kind.group.is_empty())),
            );
        }
        if self.heals() {
            let all = Holders { kinds, scopes: &scopes, skip: BTreeSet::new(), seek_class: false };
            needs = all.add_to(needs, inventory, optional);
        }
        inventory.require(needs)
    }

    /// Those of the custom resources that some holder may mean. No other is read.
    fn guessed(&self, inventory: &Inventory) -> Result<Vec<Own<'a>>, Stop> {
        let kinds = self.context.kinds;
        if self.guessable.is_empty() {
            return Ok(Vec::new());
        }
        let written: Vec<_> =
            self.written().flat_map(|o| kinds.guesses_in(&o.id.kind, &o.body["spec"])).collect();
        let guesses: BTreeSet<_> =
            inventory.live().flat_map(|live| &live.guesses).chain(&written).collect();
        // Someone else's holder may also give the kind, where none of the release's does.
        let stated = || inventory.live().flat_map(|live| &live.references);
        let is_meant = |id: &ObjectId| {
            guesses.iter().any(|guess| *guess.name == id.name && guess.fits(&id.kind, kinds))
                || stated()
                    .any(|reference| reference.name == id.name && reference.kind.matches(&id.kind))
        };
        let all = self.context.hold_all && self.has_holders();
        let meant: Vec<_> =
            self.guessable.iter().filter(|own| all || is_meant(own.id)).copied().collect();
        let weight = self.context.weight(Weight::Required, self.deployed);
        needs::discover(inventory, weight, meant.iter().map(|own| &own.id.kind))?;
        inventory
            .require(Needs::of(weight, needs::around(inventory, meant.iter().map(|own| own.id))))?;
        Ok(meant)
    }

    /// The documents, from revisions before the deployed one, of objects that are not there.
    fn lost<'i>(&self, inventory: &'i Inventory) -> Result<Vec<&'i Entry>, Stop> {
        let kinds = self.context.kinds;
        let Some(history) = self.context.heal_from.filter(|_| self.heals()) else {
            return Ok(Vec::new());
        };
        let known: HashSet<_> = self.written().map(|object| &object.id).collect();
        let unseen = lost::unseen_targets(inventory, kinds);
        let namespaces: HashSet<_> = known.iter().map(|id| &id.namespace).collect();
        let unseen = || unseen.iter().filter(|id| namespaces.contains(&id.namespace));
        inventory.require(Needs::of(Weight::UnlessDenied, needs::around(inventory, unseen())))?;
        if !unseen().any(|id| inventory.presence(id).is_absent()) {
            return Ok(Vec::new());
        }
        lost::read_whole(inventory, [history].into_iter())?;
        let mut documents = lost::documents(inventory, kinds, history);
        documents.retain(|id, _| !known.contains(id) && inventory.get(id).is_none());
        inventory.require(Needs::of(
            Weight::UnlessDenied,
            needs::around(inventory, documents.keys().copied()),
        ))?;
        let entries = documents.into_values().map(|(entry, _)| entry);
        Ok(entries.filter(|entry| inventory.presence(&entry.object.id).is_absent()).collect())
    }

    fn subject(&self, own: &Own<'a>, inventory: &'a Inventory) -> Subject<'a> {
        let (id, release) = (own.id, Some(self.context.release));
        let presence = inventory.presence(id);
        let subject =
            Subject { id, release, intent: Intent::Leaving, presence, stored: own.object() };
        match own.is_tracked() && !subject.is_kept() {
            true => subject,
            false => Subject { intent: Intent::Lingering, ..subject },
        }
    }

    fn check_drop_all(&self, inventory: &Inventory) -> Result<(), Stop> {
        let Context { kinds, release, operation, allow_drop_all, .. } = self.context;
        let rendered = Census::of(kinds, self.proposed.charted().map(|object| &object.id.kind));
        if allow_drop_all || !self.lets_go() || (rendered.templates > 0 && rendered.pools() > 0) {
            return Ok(());
        }
        let counted = self
            .own
            .iter()
            .filter(|own| own.is_charted() && !self.subject(own, inventory).is_kept());
        let deployed = Census::of(kinds, counted.map(|own| &own.id.kind));
        Ok(check_drop_all(operation, release, deployed, rendered)?)
    }

    /// Sorts the verdicts into what is held and what goes, and writes the held documents.
    fn settle(
        &self,
        inventory: &Inventory,
        decided: Vec<Decided>,
        entries: Vec<Option<&Entry>>,
    ) -> Result<Plan, Stop> {
        let kinds = self.context.kinds;
        let mut plan = Plan::default();
        let mut wanted = Vec::new();
        let own: HashMap<_, _> =
            self.superseded.iter().chain(&self.guessable).map(|own| (own.id, own)).collect();
        for (Decided { subject, verdict, .. }, stored) in decided.into_iter().zip(entries) {
            let Subject { id, presence, intent, .. } = subject;
            if !verdict.is_held() {
                let goes = intent == Intent::Leaving && !presence.is_absent();
                plan.account.dropped.extend(goes.then(|| id.clone()));
            } else if is_secret(&id.kind) && !own.contains_key(id) {
                plan.account.notes.push(self.secret_note(id, &verdict));
            } else {
                let tracked = own.get(id).is_some_and(|own| own.is_tracked());
                wanted.push(Held { id, stored, tracked, presence, verdict });
            }
        }
        let bodies = wanted.iter().filter_map(|held| held.body_to_read(inventory));
        inventory
            .require(Needs::of(self.context.weight(Weight::Required, self.deployed), bodies))?;

        for held in wanted {
            let id = held.id;
            match held.document(inventory, kinds)? {
                HeldDocument::Text(text) => drop(plan.documents.insert(id.clone(), text)),
                HeldDocument::Unwanted => continue,
                HeldDocument::Lost => {
                    plan.account
                        .notes
                        .push(format!("{id} is needed, but it is gone and so is its API version"));
                    continue;
                }
            }
            match held.presence {
                Presence::Absent => plan.account.restored.push(id.clone()),
                Presence::There(live) if live.terminating => plan.account.notes.push(format!(
                    "{id} is needed, but it is being deleted; once it is gone, {} makes it again",
                    self.restore_command()
                )),
                _ => {}
            }
            plan.account.held.push((id.clone(), held.verdict));
        }
        Ok(plan)
    }

    fn restore_command(&self) -> String {
        super::aftermath::restore_command(self.context.release, self.context.helm_flags, "")
    }

    fn secret_note(&self, id: &ObjectId, verdict: &Verdict) -> String {
        super::aftermath::secret_note(id, verdict, self.context.release, self.context.helm_flags)
    }

    /// Among the objects that stay in the manifest, whether rendered or rebuilt.
    fn version_changes(&self, inventory: &Inventory, plan: &Plan) -> Vec<VersionChange> {
        let Some(stored) = self.deployed.records() else { return Vec::new() };
        let rebuilt = plan.documents.keys().filter_map(|id| inventory.body(id));
        (self.rendered().filter(|object| !object.is_hook()).chain(rebuilt))
            .filter_map(|object| {
                let before = stored.get(&object.id).filter(|stored| stored.tracked)?;
                VersionChange::between(&before.entry.object, object.api_version())
            })
            .collect()
    }
}

impl Question for Change<'_> {
    type Answer = Plan;

    fn kinds(&self) -> &Kinds {
        self.context.kinds
    }

    fn ask(&self, inventory: &Inventory) -> Result<Plan, Stop> {
        let Context { kinds, release, hold_all, .. } = self.context;
        if self.lets_go() || self.heals() || !self.arriving.is_empty() {
            self.read(inventory)?;
        }
        let going = [self.superseded.clone(), self.guessed(inventory)?].concat();
        self.check_drop_all(inventory)?;
        // A Cluster or a pool that is stuck in its deletion must not bar the upgrade that frees it.
        let templates = self.proposed.charted().map(|object| &object.id);
        let templates = templates.filter(|id| !hold_all && kinds.role(&id.kind).is_passive());
        refusals::terminating(&self.context, inventory, templates.chain(&self.arriving).collect())?;

        let lost = self.lost(inventory)?;
        let mut subjects: Vec<_> = going.iter().map(|own| self.subject(own, inventory)).collect();
        subjects.extend(lost.iter().map(|entry| Subject {
            id: &entry.object.id,
            release: Some(release),
            intent: Intent::Leaving,
            presence: Presence::Absent,
            stored: Some(&entry.object),
        }));
        let entries =
            going.iter().map(|own| Some(&own.stored?.entry)).chain(lost.iter().copied().map(Some));

        let pools = self.own.iter().map(|own| own.id).chain(self.proposed.charted().map(|o| &o.id));
        let decided = Case::new(kinds, inventory, subjects)
            .rendering(self.rendered())
            .with_pools(pools.map(|id| (id, release)))
            .holding_all(hold_all)
            .decide();
        refusals::takeovers(&self.context, &decided)?;

        let mut plan = self.settle(inventory, decided, entries.collect())?;
        plan.version_changes = self.version_changes(inventory, &plan);
        plan.account.has_holders = self.has_holders();
        if self.heals() {
            plan.account.notes.extend(super::aftermath::unchecked_note(inventory));
        }
        Ok(plan)
    }
}

fn is_secret(kind: &GroupKind) -> bool {
    kind.is("", "Secret")
}
