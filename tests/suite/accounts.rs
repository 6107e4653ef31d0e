//! One declaration of roles for many accounts.
