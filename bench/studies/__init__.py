"""Ablation studies and their statistics."""
