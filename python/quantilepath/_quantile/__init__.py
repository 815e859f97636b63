"""The calls that run the core on the check loss: in lambda, in tau, and at several levels."""
