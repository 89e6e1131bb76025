"""Prediction on an NVIDIA GPU. Its modules need the cuda extra, so they are imported on use."""
