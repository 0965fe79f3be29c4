//! What is needed and missing comes back.
