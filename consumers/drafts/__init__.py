"""Drafts of catalogue entries, made from `kfm-candidate` events, and what a person decides about them."""
