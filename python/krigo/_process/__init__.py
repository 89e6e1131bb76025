"""Fitted models behind one predictive protocol."""
