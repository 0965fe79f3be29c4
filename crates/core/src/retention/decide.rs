//! The one function that says, for every command, whether an object is still needed.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::fmt;

use serde::{Deserialize, Serialize};

use super::{Live, ReleaseId};
use crate::manifest::{Object, ObjectId};
use crate::refs::{Kinds, Reference, Role};

/// An object to decide on.
#[derive(Clone, Debug)]
pub struct Subject<'a> {
    pub id: &'a ObjectId,
    /// The release that it is decided for; `None` if Helm did not make it.
    pub release: Option<&'a ReleaseId>,
    pub standing: Intent,
    pub live: Option<&'a Live>,
    /// Its document in the release, which would bring it back if it is held and not there.
    pub stored: Option<&'a Object>,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum Intent {
    /// The chart renders it.
    Current,
    /// It will be deleted unless it is held.
    Leaving,
    /// The chart no longer renders it, and nothing is about to delete it.
    Lingering,
}

/// What could not be seen, or was not looked at.
#[derive(Clone, Copy, Debug, Default, PartialEq, Eq)]
pub enum Caution {
    #[default]
    None,
    ClustersUnseen,
    HoldAll,
}

pub struct Scene<'a> {
    pub kinds: &'a Kinds,
    pub subjects: &'a [Subject<'a>],
    /// The holders in the render.
    pub rendered: &'a [&'a Object],
    pub live: &'a [&'a Live],
    /// The MachineDeployments of the subjects' releases.
    pub deployments: &'a [(&'a ObjectId, &'a ReleaseId)],
    pub caution: Caution,
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum Verdict {
    Current {
        by: Vec<Holder>,
    },
    Held {
        by: Vec<Holder>,
    },
    /// Held, because the holders that were seen may not be all.
    Unsure(UnsureReason),
    Unused,
    /// Another release has taken it over.
    Foreign {
        owner: ReleaseId,
    },
}

impl Verdict {
    pub fn is_held(&self) -> bool {
        matches!(self, Self::Held { .. } | Self::Unsure(_))
    }

    pub fn holders(&self) -> &[Holder] {
        match self {
            Self::Current { by } | Self::Held { by } => by,
            _ => &[],
        }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
pub struct Holder {
    #[serde(flatten)]
    pub id: ObjectId,
    pub replicas: Option<u64>,
    pub terminating: bool,
}

impl Holder {
    pub fn live(live: &Live) -> Self {
        Self { id: live.id.clone(), replicas: live.replicas, terminating: live.terminating }
    }

    fn written(object: &Object) -> Self {
        let replicas = object.body["spec"]["replicas"].as_u64();
        Self { id: object.id.clone(), replicas, terminating: false }
    }
}

#[derive(Clone, Debug, PartialEq, Eq, Serialize, Deserialize)]
pub enum UnsureReason {
    HoldAll,
    NoMachineSet { deployment: ObjectId },
    ClustersUnseen,
}

impl fmt::Display for UnsureReason {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        match self {
            Self::HoldAll => f.write_str("--hold-all is set"),
            Self::NoMachineSet { deployment } => write!(f, "{deployment} shows no MachineSet yet"),
            Self::ClustersUnseen => f.write_str("Clusters in other namespaces cannot be listed"),
        }
    }
}

/// A verdict for each subject, in their order.
pub fn decide(scene: &Scene) -> Vec<Verdict> {
    let mut holding = Holding::new(scene);
    let doubts = deployments_without_sets(scene);
    let foreign = |subject: &Subject| {
        let owner = subject.live?.release()?;
        (owner != *subject.release?).then_some(owner)
    };
    let doubt = |subject: &Subject| match scene.caution {
        Caution::HoldAll => Some(UnsureReason::HoldAll),
        Caution::ClustersUnseen if scene.kinds.role(&subject.id.kind) == Role::ClusterClass => {
            Some(UnsureReason::ClustersUnseen)
        }
        _ => doubts.get(subject.release?).cloned(),
    };

    // What is itself on the way out holds nothing, until something is found to hold it.
    let on_the_way_out: HashSet<_> = (scene.subjects.iter())
        .filter(|s| s.standing == Intent::Leaving && scene.kinds.role(&s.id.kind).is_passive())
        .filter(|s| foreign(s).is_none())
        .map(|subject| subject.id)
        .collect();
    for live in scene.live.iter().filter(|live| !on_the_way_out.contains(&live.id)) {
        holding.add(&live.references, || Holder::live(live));
    }
    for object in scene.rendered {
        holding.add(&scene.kinds.references(object), || Holder::written(object));
    }
    let doubted = scene.subjects.iter().enumerate().filter(|(_, s)| doubt(s).is_some());
    holding.newly_held.extend(doubted.map(|(index, _)| index));

    let seen: HashMap<_, _> = (scene.live.iter().map(|live| (&live.id, *live)))
        .filter(|(id, _)| on_the_way_out.contains(id))
        .collect();
    while let Some(index) = holding.newly_held.pop() {
        let subject = &scene.subjects[index];
        if let Some(live) = seen.get(subject.id) {
            holding.add(&live.references, || Holder::live(live));
        }
        if let Some(object) = subject.stored.filter(|_| foreign(subject).is_none()) {
            holding.add(&scene.kinds.references(object), || Holder::written(object));
        }
    }

    let verdict = |(subject, by): (&Subject, BTreeMap<ObjectId, Holder>)| {
        if subject.standing == Intent::Current {
            Verdict::Current { by: by.into_values().collect() }
        } else if let Some(owner) = foreign(subject) {
            Verdict::Foreign { owner }
        } else if !by.is_empty() {
            Verdict::Held { by: by.into_values().collect() }
        } else {
            doubt(subject).map_or(Verdict::Unused, Verdict::Unsure)
        }
    };
    scene.subjects.iter().zip(holding.holders).map(verdict).collect()
}

/// Who holds each subject so far.
struct Holding<'a> {
    subjects: &'a [Subject<'a>],
    by_name: HashMap<&'a str, Vec<usize>>,
    holders: Vec<BTreeMap<ObjectId, Holder>>,
    newly_held: Vec<usize>,
}

impl<'a> Holding<'a> {
    fn new(scene: &Scene<'a>) -> Self {
        let mut by_name: HashMap<_, Vec<_>> = HashMap::new();
        for (index, subject) in scene.subjects.iter().enumerate() {
            by_name.entry(subject.id.name.as_str()).or_default().push(index);
        }
        let holders = vec![BTreeMap::new(); scene.subjects.len()];
        Self { subjects: scene.subjects, by_name, holders, newly_held: Vec::new() }
    }

    fn add(&mut self, references: &[Reference], holder: impl Fn() -> Holder) {
        for reference in references {
            for &index in self.by_name.get(reference.name.as_str()).into_iter().flatten() {
                let subject = &self.subjects[index];
                let clusterwide = subject.live.is_some_and(|live| live.id.namespace.is_empty());
                let named = reference.names(subject.id)
                    || (clusterwide && reference.kind.matches(&subject.id.kind));
                if !named {
                    continue;
                }
                let (holder, holders) = (holder(), &mut self.holders[index]);
                if holder.id != *subject.id {
                    if holders.is_empty() {
                        self.newly_held.push(index);
                    }
                    holders.entry(holder.id.clone()).or_insert(holder);
                }
            }
        }
    }
}

/// An unpaused MachineDeployment always has a MachineSet. Where one shows none, its controller is
/// behind or a restore is under way, and other MachineSets may be missing from view as well.
fn deployments_without_sets<'a>(scene: &Scene<'a>) -> HashMap<&'a ReleaseId, UnsureReason> {
    let with_role =
        |role| scene.live.iter().filter(move |live| scene.kinds.role(&live.id.kind) == role);
    let with_sets: HashSet<_> = with_role(Role::MachineSet)
        .flat_map(|set| set.deployments().map(|name| (set.id.namespace.as_str(), name)))
        .collect();
    let without_sets: HashSet<_> = with_role(Role::MachineDeployment)
        .filter(|live| !live.paused && !with_sets.contains(&(&live.id.namespace, &live.id.name)))
        .map(|live| &live.id)
        .collect();
    (scene.deployments.iter().rev())
        .filter(|(id, _)| without_sets.contains(id))
        .map(|(id, release)| (*release, UnsureReason::NoMachineSet { deployment: (*id).clone() }))
        .collect()
}
