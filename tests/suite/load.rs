//! Many callers at once, and services that are slow or failing.
