"""Workloads, peers and the commands that compare them."""
