"""Standard errors, intervals and tests for an unpenalised fit."""
