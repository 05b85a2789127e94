//! Bugs that can be put back, one at a time, to prove that the suite catches them.

use std::sync::OnceLock;

static ACTIVE: OnceLock<Defect> = OnceLock::new();

#[derive(Clone, Copy, Debug, PartialEq, clap::ValueEnum)]
pub(crate) enum Defect {
    /// The correct operator
    None,
    /// `none` enrols a clique in a group of that name
    NoneIsAGroup,
    /// `none` is read as no annotation, so an outer layer enrols the clique
    OptOutFallsThrough,
    /// An update may remove the group annotation
    AnnotationRemovable,
    /// An update's cliques are compared with the old ones by position
    CliquesPairedByIndex,
    /// Scaling in removes the domains of one group only
    ScaleInFirstGroupOnly,
    /// No domain is removed when none is wanted
    ScaleToZeroLeaks,
    /// A template's copy stays in the namespace of its source
    CopyKeepsSourceNamespace,
    /// A class is looked up by its name alone
    ClassMatchedByName,
    /// Writing a condition replaces the whole list
    OverwritesForeignListItems,
    /// Labels and annotations that others put on a Service are erased
    WipesForeignLabels,
    /// A key removed from a Tenant stays on its Service
    KeepsRemovedLabels,
    /// An overlay alone decides whether a merged ConfigMap gets a hash
    MergeKeepsOverlayHash,
    /// Build annotations reach the ConfigMaps
    LeaksInternalAnnotations,
}

impl Defect {
    pub(crate) fn switch_on(self) {
        ACTIVE.get_or_init(|| self);
    }

    pub(crate) fn is_on(self) -> bool {
        ACTIVE.get() == Some(&self)
    }
}
