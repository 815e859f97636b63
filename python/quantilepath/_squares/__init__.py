"""The call that runs the core on the squared loss, and its results."""
