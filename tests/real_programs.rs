//! Real programs give their native output and exit status under fold.
