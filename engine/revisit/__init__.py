"""Going back to the files of a finished case: `pool.revisit` runs a `job` on each."""
