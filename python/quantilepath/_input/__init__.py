"""The user's arguments, checked and turned into one ``Problem``."""
