"""Sums of trends, solved on the few knots that their optimum has."""
