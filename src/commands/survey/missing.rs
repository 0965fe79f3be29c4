//! Templates that are referenced or current, and not there.

use std::collections::{BTreeMap, HashMap};

use super::{Query, Release, Sight};
use holdfast_core::manifest::ObjectId;
use holdfast_core::refs::{Reference, Role};
use holdfast_core::retention::{Live, ReleaseId};

/// Each with the release that renders it, or else the release of a holder.
pub(super) fn templates(
    query: &Query,
    sight: &Sight,
    current: &HashMap<&ObjectId, &ReleaseId>,
    deleted: &[Live],
) -> BTreeMap<ObjectId, Option<ReleaseId>> {
    let kinds = query.kinds;
    let mut by_name: HashMap<&str, Vec<&ObjectId>> = HashMap::new();
    for live in sight.live.iter().chain(deleted) {
        by_name.entry(&live.id.name).or_default().push(&live.id);
    }
    let named = |name: &str| by_name.get(name).into_iter().flatten();
    let is_template = |id: &ObjectId| {
        let namespaced = sight.catalog.get(&id.kind).is_none_or(|resource| resource.namespaced);
        kinds.is_template(&id.kind) && query.covers(&id.kind) && namespaced && sight.contains(id)
    };
    let mut absent: BTreeMap<_, _> = (sight.releases.values().flat_map(Release::charted))
        .map(|entry| &entry.object.id)
        .filter(|id| is_template(id) && !named(&id.name).any(|live| live == id))
        .map(|id| (id.clone(), current.get(id).map(|release| (*release).clone())))
        .collect();

    let deployments: HashMap<_, _> = (sight.live.iter())
        .filter(|live| kinds.role(&live.id.kind) == Role::MachineDeployment)
        .map(|live| ((live.id.namespace.as_str(), live.id.name.as_str()), live))
        .collect();
    let target = |reference: &Reference| {
        let mut id = reference.target();
        // A reference may leave out the group.
        if let Some(resource) =
            sight.catalog.iter().find(|resource| reference.kind.matches(&resource.kind))
        {
            id.kind = resource.kind.clone();
        }
        id
    };
    for holder in &sight.live {
        for reference in holder.references.iter().filter(|r| !named(&r.name).any(|id| r.names(id)))
        {
            let id = target(reference);
            if is_template(&id) {
                let of_deployment =
                    |name| deployments.get(&(holder.id.namespace.as_str(), name))?.release();
                let owner = absent.entry(id).or_default();
                *owner = owner
                    .take()
                    .or_else(|| holder.release())
                    .or_else(|| holder.deployments().find_map(of_deployment));
            }
        }
    }
    absent
}
