"""The four estimators, and the methods that they share."""
