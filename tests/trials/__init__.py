"""The problems of ``campaign.py``, the calls that it makes, and the checks of their results."""
