"""Newton steps for the logistic loss, and for the squared loss with a ridge."""
