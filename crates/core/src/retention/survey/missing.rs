//! Objects that are referenced or current, and not there.

use std::collections::{BTreeMap, HashMap, HashSet};

use super::Surveying;
use super::look::Look;
use crate::manifest::{Entry, ObjectId};
use crate::refs::Role;
use crate::release::ApplyMethod;
use crate::retention::{Inventory, Needs, ReleaseId, Stop, Weight, lost, needs};

#[derive(Default)]
pub struct Absentee<'a> {
    /// The release whose history has it, or else that of a holder.
    pub release: Option<ReleaseId>,
    pub document: Option<(&'a Entry, ApplyMethod)>,
}

impl Surveying<'_> {
    /// Whatever may be missing. Whether something needs it is for the decision.
    pub(super) fn absentees<'a>(
        &self,
        inventory: &'a Inventory,
        look: &'a Look,
    ) -> Result<BTreeMap<ObjectId, Absentee<'a>>, Stop> {
        let kinds = self.kinds;
        let lacks = |id: &ObjectId| {
            let resource = inventory.catalog().get(&id.kind);
            let is_asked = match kinds.is_template(&id.kind) {
                true => self.query.covers(kinds, &id.kind) && resource.is_none_or(|r| r.namespaced),
                // Anything else may be made elsewhere, and a snapshot need not have it.
                false => {
                    self.query.is_wide()
                        && lost::can_be_remade(kinds, &id.kind)
                        && inventory.presence(id).is_absent()
                }
            };
            is_asked
                && look.reaches(&id.namespace)
                && inventory.get(id).is_none()
                && !self.deleted.iter().any(|live| live.id == *id)
        };

        let mut absent: BTreeMap<ObjectId, Absentee> = BTreeMap::new();
        for (id, release) in &look.found.releases {
            let templates =
                release.charted().map(|e| &e.object.id).filter(|id| kinds.is_template(&id.kind));
            for template in templates.filter(|id| lacks(id)) {
                absent.entry(template.clone()).or_default().release = Some(id.clone());
            }
        }
        let deployments: HashMap<_, _> = (inventory.live())
            .filter(|live| kinds.role(&live.id.kind) == Role::MachineDeployment)
            .map(|live| ((live.id.namespace.as_str(), live.id.name.as_str()), live))
            .collect();
        for holder in inventory.live() {
            for id in holder.references.iter().map(|r| lost::target(inventory, r)).filter(lacks) {
                let of_deployment =
                    |name| deployments.get(&(holder.id.namespace.as_str(), name))?.release();
                let release = &mut absent.entry(id).or_default().release;
                *release = release
                    .take()
                    .or_else(|| holder.release())
                    .or_else(|| holder.deployments().find_map(of_deployment));
            }
        }

        let namespaces: HashSet<_> = absent.keys().map(|id| id.namespace.clone()).collect();
        let near = look.found.releases.iter().filter(|(id, release)| {
            namespaces.contains(&id.namespace)
                || release.stored().any(|e| namespaces.contains(&e.object.id.namespace))
        });
        if self.query.is_wide() {
            lost::read_whole(inventory, near.clone().map(|(_, release)| &release.history))?;
        }
        for (release, found) in near {
            let mut documents = lost::documents(inventory, kinds, &found.history);
            documents.retain(|id, _| inventory.get(id).is_none());
            if self.query.is_wide() {
                let lists = needs::around(inventory, documents.keys().copied());
                inventory.require(Needs::of(Weight::UnlessDenied, lists))?;
            }
            for (id, (entry, contents)) in documents.into_iter().filter(|(id, _)| lacks(id)) {
                let absentee = absent.entry(id.clone()).or_default();
                if absentee.document.is_none() || absentee.release.as_ref() == Some(release) {
                    *absentee = Absentee {
                        release: Some(release.clone()),
                        document: Some((entry, contents.apply_method)),
                    };
                }
            }
        }
        absent.retain(|id, absentee| kinds.is_template(&id.kind) || absentee.document.is_some());
        Ok(absent)
    }
}
