//! Integer sets with affine labels.

/// A stream of (point, label) pairs, folded.
#[derive(Clone, Debug, Default, PartialEq, Eq, rkyv::Archive, rkyv::Serialize, rkyv::Deserialize)]
pub struct Folded {}
