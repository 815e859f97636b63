"""What wraps the core's answers: a fit, a path, and how they are chosen and stored."""
