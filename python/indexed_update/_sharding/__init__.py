"""Tables whose rows are dealt out to MPI ranks."""
