//! Renders a profile.
