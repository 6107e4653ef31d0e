//! The order in which the modules of `src` may import each other.
