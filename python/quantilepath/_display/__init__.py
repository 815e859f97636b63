"""Progress bars and figures."""
