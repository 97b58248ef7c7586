"""Gaussian mixtures: EM, adaptation and likelihood ratios."""
