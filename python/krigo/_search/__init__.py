"""The search for one kernel's hyperparameters."""
