//! One operation on a release at a time.
