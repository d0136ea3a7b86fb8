"""Claims: what an agent says it did, held against the evidence."""
