"""Checks the links in a draft: which claim each is cited for, and whether its article supports that claim."""
