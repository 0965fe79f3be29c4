//! Ways in which a needed object could be lost while every command exits 0.
