"""The links in a draft: what each is cited for, and whether its article bears that out."""
