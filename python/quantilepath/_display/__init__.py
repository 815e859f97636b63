"""Text, progress bars and figures."""
