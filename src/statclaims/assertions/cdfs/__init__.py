"""The statistics of `assert_distribution`: CDFs compared on a grid."""
